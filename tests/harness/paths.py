"""Where the project, its environment and its own copies of other programs are."""

import sys
from pathlib import Path

PROJECT = Path(__file__).parents[2]
BIN = Path(sys.executable).parent
TOOLS = PROJECT / ".tools"
