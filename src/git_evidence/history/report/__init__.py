"""A history as reviewers see it: a web page, or a comment in Markdown."""
