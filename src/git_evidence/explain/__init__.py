"""Why a tree is refused, and what to type about it. Nothing here changes a verdict.

Start at `status`, which `show` and `status` call. `explanation` adds stale receipts (`stale`) and
hints (`run_hints`, `team_hints`) to a verdict. `worktree_state`, `setup_hints` and
`unfinished_hints` serve those. `weakened` finds tests that no longer run, and `allowed_claims` what
the receipts support. The `*_text` modules give the text, and `documents` the JSON.
"""
