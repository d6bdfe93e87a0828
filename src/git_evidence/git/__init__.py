"""The only package that composes a git command or imports pygit2."""
