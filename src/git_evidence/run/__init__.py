"""Runs checks and records their receipts: the commands `run`, `replay` and `restore`.

Start at `worktree_runs.py` (plain `run`) or `commit_runs.py` (`--commit` and `--range`). Both get
their jobs from `planning.py`, and `job_runs.py` skips or runs each job. `recording.py` runs
the command and writes the receipt, at one of the places in `sites/`. The `*_text.py` modules hold
what is printed.

`needs.py` orders jobs after those that they need. `worktree_queue.py` holds to that order in the
worktree, and `copies.py` in copies. `needed_outputs.py` spares a needed check whose outputs are
stored.

`outside_code.py`, `untracked_files.py` and `file_modes.py` each find one way in which a run can
miss its tree. `skipping.py` and `leftovers.py` keep an earlier pass from counting for too much.
"""
