"""`export`, `inspect` and `import`: a run as files that outlive its machine."""
