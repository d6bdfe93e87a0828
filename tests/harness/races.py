"""Makes a clone lose races for the remote's notes, and shows what it did about that."""

from harness.repo import NOTES

INBOX = f"{NOTES}-inbox/"


def lose_races(repo, count):
    """After each of the clone's next fetches, someone else publishes. Its calls are logged."""
    folder = repo.path / ".git"
    (folder / "races").write_text("\n" * count)
    rival = f"""git -C "$1" update-ref {NOTES} "$(git -C "$1" commit-tree -m Rival -p {NOTES} \\
        '{NOTES}^{{tree}}')\""""
    after_fetch = f"if [ -s '{folder}/races' ]; then sed -i 1d '{folder}/races'; {rival}; fi"
    for kind, then in (("upload", after_fetch), ("receive", "")):
        script = f"#!/bin/sh\necho {kind} >> '{folder}/calls'\ngit {kind}-pack \"$1\"\n{then}\n"
        program = repo.write(f".git/{kind}", script, executable=True)
        repo.git("config", f"remote.origin.{kind}pack", f"'{program}'")


def calls(repo):
    return (repo.path / ".git/calls").read_text().split()


def inbox(repo):
    return repo.server.git("for-each-ref", "--format=%(refname)", INBOX).split()
