"""A history as reviewers see it: a web page, or a comment in Markdown.

gathering    collects the verdicts, flaky tests and ledgers into a `Report`: start here
outline      chooses what both formats say about each commit
comment      renders Markdown
page         renders HTML from templates/, with the charts from plots.py
excerpts     reads the parts of logs and replies that are quoted
flaky_runs   finds the commit and the two runs behind each flaky test
sync_notice  tells when this clone may lack evidence that a remote has
waivers      lists each waiver with its checks and commits
text         escapes and shortens untrusted text, and limits a report's size
"""
