"""Where the pre-push and pre-receive hooks start. Installed shims look for this file.

Every push pays for what this imports, so it loads no third-party library.
"""

import sys
from collections.abc import Sequence

from git_evidence.enforce import push_text
from git_evidence.enforce.hooks import pre_push, pre_receive
from git_evidence.git.read_only_repository import open_repository
from git_evidence.model.errors import EvidenceError, PushRejected
from git_evidence.model.hints import Hint, evidence
from git_evidence.system.startup import CTRL_C_EXIT_CODE
from git_evidence.system.terminal import print_lines


def main(arguments: Sequence[str]) -> int:
    """Judge the push on standard input, and return the exit code. Nothing is left open.

    The arguments are the hook's name, the path of the shim, and those that git gave the shim.
    """
    try:
        name, shim, remote, *url_words = [*arguments, *[""] * (3 - len(arguments))]
        if name != "pre-receive" and (name != "pre-push" or not url_words):
            hint = Hint(evidence("install"))
            raise EvidenceError("the hook got other arguments than git gives", hint)
        stdin = sys.stdin.buffer.read()
        with open_repository() as repo:
            if name == "pre-receive":
                return pre_receive(repo, shim, stdin)
            return pre_push(repo, shim, remote, " ".join(url_words), stdin)  # lefthook splits URLs
    except KeyboardInterrupt:
        return CTRL_C_EXIT_CODE
    except PushRejected as error:
        print_lines(push_text.rejection_lines(error))
        return 1
    except Exception as error:
        print_lines(push_text.gate_error_lines(error))
        return 2
