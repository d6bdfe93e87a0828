"""Why a tree is refused, and what to type about it. Nothing here changes a verdict.

`status` is the entry for `show` and `status`. `explanation` adds stale receipts and hints to a
verdict, `verdict_text` prints it, and `documents` gives its JSON.
"""
