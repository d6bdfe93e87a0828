import pytest
from harness import template


@pytest.fixture
@template
def pushed(repo):
    """With a pass, and its log, on the remote's main."""
    repo.passes("--", "echo", "the log")
    assert repo.push().admitted
    return repo
