"""File formats that other tools define."""
