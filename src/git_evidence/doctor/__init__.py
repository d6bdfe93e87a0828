"""`doctor`: finds what silently turns the gate off or loses evidence, and names a fix for each.

Start at `examination`, which lists the areas and runs one probe for each. The probes are in the
`*_checks` modules, and yield the findings that `diagnosis` defines. `doctor_text` prints them, and
`recovery` implements `--recover`.
"""
