"""What a test does when a program that it needs is missing."""

import importlib.util
import os
import shutil

import pytest


def need(available, what):
    """Skip the test if something is missing. Under .ci/run, which installs all, fail instead."""
    if os.environ.get("EVIDENCE_TESTS_QUICK"):
        pytest.fail(f"a quick test cannot need {what}: mark it with @pytest.mark.external")
    if not available:
        (pytest.fail if os.environ.get("EVIDENCE_TESTS_NEED_ALL") else pytest.skip)(f"needs {what}")
    return available


def need_program(name):
    """Return the path of a program, or skip the test."""
    return need(shutil.which(name), name)


def need_package(name):
    """Skip the test if a Python package is missing.

    Import the package after this call, so that the file can be collected without it.
    """
    need(importlib.util.find_spec(name), f"{name}, which `tests/run --all` installs")
