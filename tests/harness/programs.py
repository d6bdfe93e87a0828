"""What a test does when a program that it needs is missing."""

import os
import shutil

import pytest


def need(available, what):
    """Skips for want of an outside program, except under .ci/run, which installs them all."""
    if not available:
        (pytest.fail if os.environ.get("EVIDENCE_TESTS_NEED_ALL") else pytest.skip)(f"needs {what}")
    return available


def need_program(name):
    return need(shutil.which(name), name)
