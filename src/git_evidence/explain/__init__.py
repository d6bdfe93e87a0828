"""Why a commit is refused and what to type; `show` and `status`."""
