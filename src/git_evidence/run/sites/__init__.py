"""The places where a check can run: the worktree, a clean copy, and another host."""
