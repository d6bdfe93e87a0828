"""Everything that talks to git. No other package composes a git command or imports pygit2.

Start at `repository.py`, whose `Repository` most functions here take first. `command.py` runs git.
`objects.py` defines the interface to git's objects, which `plumbing.py`, `batch.py`, `libgit.py`
and `pending_objects.py` implement. `snapshot.py` turns the worktree into a tree, `checkout.py`
turns a tree into a clean copy, and `refs.py` moves a ref safely while other processes move it too.
"""
