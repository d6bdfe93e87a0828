"""Processes, their output and their environment."""
