"""Where the hooks start. Every push pays for their imports, so no library is among them.

Installed shims look for this file, and call `main`.
"""

import sys
from collections.abc import Sequence

from git_evidence.git.read_only_repository import open_repository
from git_evidence.model.errors import EvidenceError, PushRejected


def main(arguments: Sequence[str]) -> int:
    """Takes the hook's name, the path of the shim, and git's arguments. It leaves nothing open."""
    try:
        name, shim, remote, *url = [*arguments, *[""] * (3 - len(arguments))]
        if name != "pre-receive" and (name != "pre-push" or not url):
            raise EvidenceError(
                "the hook got other arguments than git gives", "git evidence install"
            )
        stdin = sys.stdin.buffer.read()
        with open_repository(while_git_starts=lambda: __import__("git_evidence.enforce.hooks")) as repo:
            from git_evidence.enforce.hooks import pre_push, pre_receive

            if name == "pre-receive":
                return pre_receive(repo, shim, stdin)
            return pre_push(repo, shim, remote, " ".join(url), stdin)  # lefthook splits the URL
    except KeyboardInterrupt:
        return 130
    except Exception as error:  # unless it was rejected, the gate cannot tell
        from git_evidence.enforce.push_text import not_judged, rejection
        from git_evidence.system.terminal import print_lines

        print_lines(rejection(error) if isinstance(error, PushRejected) else not_judged(error))
        return 1 if isinstance(error, PushRejected) else 2
