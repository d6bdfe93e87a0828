"""Posts verdicts as commit statuses on GitHub, GitLab, and Gitea or Forgejo.

- `statuses` has the rules: what a verdict posts, and what is left as it is.
- `tips` chooses the commits that get statuses, and judges them.
- `address` finds the forge for a remote, and `tokens` a token that is meant for it.
- `base` is the interface that `github`, `gitlab` and `gitea` implement, over `client`.
- `posting` posts and retries, and `last_failure` keeps what went wrong for `doctor`.
- After a push, `after_push` starts `poster`. `for_commands` serves `sync` and `verify`.

A hook imports only `after_push`.
"""
