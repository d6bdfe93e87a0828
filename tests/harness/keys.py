"""Real ssh keys."""

import subprocess
from pathlib import Path

SIGNERS = ".evidence-signers"


class Key:
    def __init__(self, folder, name, kind="ed25519"):
        self.name = f"{name}@example.com"
        self.path = folder / f"{name}'s key"
        subprocess.run(
            ["ssh-keygen", "-qt", kind, "-N", "", "-C", name, "-f", self.path], check=True
        )
        self.public = Path(f"{self.path}.pub").read_text().strip()

    def __str__(self):
        """Its line in a signers file."""
        return f"{self.name} {self.public}\n"
