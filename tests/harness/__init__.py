"""What the tests share. The names that most tests use can be imported from here."""

from harness.files import files_in, sha256
from harness.hooks import assert_gate_works, recording_hook
from harness.keys import SIGNERS, Key
from harness.paths import BIN, PROJECT, TOOLS
from harness.programs import need, need_package, need_program
from harness.repo import NOTES, Repo, Result
from harness.samples import (
    CALC,
    COPIES_CASES,
    PYTEST,
    SWITCHED,
    WITH_MANY_DESCRIPTORS,
    asserting,
    edit,
    forged,
    report,
    seq,
    writes,
)
from harness.templates import template
from harness.terminal import on_a_terminal
from harness.waiting import wait_for

__all__ = [
    "BIN",
    "CALC",
    "COPIES_CASES",
    "NOTES",
    "PROJECT",
    "PYTEST",
    "SIGNERS",
    "SWITCHED",
    "TOOLS",
    "WITH_MANY_DESCRIPTORS",
    "Key",
    "Repo",
    "Result",
    "assert_gate_works",
    "asserting",
    "edit",
    "files_in",
    "forged",
    "need",
    "need_package",
    "need_program",
    "on_a_terminal",
    "recording_hook",
    "report",
    "seq",
    "sha256",
    "template",
    "wait_for",
    "writes",
]
