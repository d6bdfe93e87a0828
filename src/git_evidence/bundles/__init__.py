"""`export`, `inspect` and `import`: a run as portable files, for use outside its repository."""
