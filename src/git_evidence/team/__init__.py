"""Sharing and vouching for evidence: `sync`, `sign`, `approve`, `waive` and `verify`."""
