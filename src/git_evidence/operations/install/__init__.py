"""Puts the hook in place beside whatever else is there, and takes it out again."""
