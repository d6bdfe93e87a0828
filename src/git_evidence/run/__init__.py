"""Plans and runs checks and records their receipts: `run`, `replay` and `restore`."""
