"""Reads and writes records and artifacts in git notes and refs."""
