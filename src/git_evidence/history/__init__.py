"""`log` and `report`: the verdicts on many commits.

Start at verdicts.py, which judges each commit of a range. flaky.py finds the tests that both
failed and passed on one tree. log_text.py prints `log`, and report/ renders `report`.
"""
