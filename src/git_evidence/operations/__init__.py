"""What the commands and the hook do, without parsing or printing."""
