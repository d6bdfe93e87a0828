"""The command `watch`, which keeps receipts current for the commits that are not pushed yet.

Start at `watcher.py`, the loop. `changes.py` notices that a ref or a run has changed, `backlog.py`
asks the gate what the unpushed commits lack, and `scheduling.py` has the rules for what to start
and stop. Each commit's checks run in a process of their own, `worker.py`. `watch_text.py` has the
table.
"""
