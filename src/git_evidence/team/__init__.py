"""Shares evidence and vouches for it: `sync`, `sign`, `approve`, `waive` and `verify`.

Each command has a module: `syncing`, `signing`, `approving`, `waiving` and `verifying`. To follow
evidence to a remote, start at `publishing`, which the pre-push hook calls. `sharing` decides which
lines may be published, and `exchange` fetches, merges and pushes one ref.
"""
