"""Verdicts and records as text and JSON."""
