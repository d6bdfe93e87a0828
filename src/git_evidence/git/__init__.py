"""The only package that starts git or imports pygit2."""
