"""The pages that a reader follows from top to bottom, typed as they stand."""

import pytest
from harness import Repo
from harness.manual import examples, runs


@pytest.fixture(autouse=True)
def pytest_without_plugins(monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")


def follow(blocks, folder, project):
    """Type the blocks, and compare their output. The first block makes and enters `project`."""
    here, result = Repo(folder), None
    for block in blocks:
        if block.language == "sh":
            result = here.call("sh", "-ec", f"exec 2>&1\n{block.text}")
            assert result.code == block.text.endswith("# exit 1\n"), result
            here = Repo(folder / project)
        elif block.language == "console":
            block.type(here)
        else:
            block.shows(result.stdout)
    return here


def assert_pushed(repo, title):
    remote = Repo(repo.path.parent / "origin.git")
    assert repo.git("rev-parse", "HEAD") == remote.git("rev-parse", "main")
    assert repo.git("log", "-1", "--format=%s") == title


@runs("tutorial.md", blocks=...)
def test_the_tutorial_goes_through_a_refusal_to_an_admitted_push(tmp_path, blocks):
    install, *steps = blocks
    # tests/package runs the README's command with each installer.
    assert install.text.strip() in examples("README.md")[0].text
    shop = follow(steps, tmp_path, "shop")
    assert_pushed(shop, "Test with saved prices")
    assert shop.git("status", "--porcelain") == ""


@pytest.mark.slow
@runs("how-to/model-patches.md", blocks=...)
def test_a_models_patch_goes_from_a_failing_check_to_an_admitted_push(tmp_path, blocks):
    assert_pushed(follow(blocks, tmp_path, "calc"), "Keep the fraction in mean")
