"""`git evidence push`: runs what the gate lacks, and then the user's own `git push`.

Start at `command`, and `preparing` for what comes before the push. The runs are in
`enforce.missing_runs`, since the hook makes them too.
`temporary_hook` gates the push where no hook is installed, and `jj` chooses bookmarks.

A push with nothing to run pays for the imports here, so it loads neither click nor `run`.
"""
