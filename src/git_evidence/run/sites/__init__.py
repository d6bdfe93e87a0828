"""The places where a check can run.

`base.py` has the interface, `Site`. `local.py` implements it for the worktree and for a clean
copy on this machine, and `host.py` for a clean copy on another host, over ssh.
"""
