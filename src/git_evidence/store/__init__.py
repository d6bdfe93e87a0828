"""Where records and artifacts are kept."""
