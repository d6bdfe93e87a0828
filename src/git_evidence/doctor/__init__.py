"""`doctor`: finds what turns the gate off or loses evidence."""
