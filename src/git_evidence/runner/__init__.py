"""What surrounds a check's command: its shell, environment, output, reports and secrets."""
