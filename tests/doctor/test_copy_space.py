"""`doctor` shows the space that standing copies take."""

import re
import shutil

import pytest
from harness import Repo
from harness.copies import COUNTING, runs_seen, standing_copies
from harness.doctor import assert_healthy


def test_it_shows_the_size_with_the_kept_folders_and_a_command_that_frees_it(repo):
    repo.policy(tests=COUNTING | {"run": "head -c 3000000 /dev/urandom > deps/large"})
    repo.passes()
    shown = re.search(r"1 standing copy of 3\.\d \w+ in (.*); (.*) frees", assert_healthy(repo))
    assert shown and shown[1] == str(standing_copies()[0].parent)
    repo.must("sh", "-c", shown[2])
    assert "no standing copy" in assert_healthy(repo)


@pytest.mark.slow
def test_it_counts_a_busy_copy_and_remarks_on_that_of_a_deleted_worktree(
    repo, held, background, tmp_path
):
    repo.policy(tests=COUNTING, slow=COUNTING | {"run": held.command("slow")})
    repo.git("worktree", "add", "-q", "--detach", tmp_path / "linked")
    assert runs_seen(Repo(tmp_path / "linked"), "tests") == 1
    shutil.rmtree(tmp_path / "linked")
    held.hold("slow")
    run = background(repo, "run", "slow")
    held.wait_for("slow one")
    (area,) = (a for a in repo.evidence("doctor", "--json").json["areas"] if a["name"] == "copies")
    assert area["state"] == "ok" and area["summary"].startswith("1 standing copy of ")
    held.release("slow")
    assert run.finish() == 0
    (remark,) = area["remarks"]
    repo.must("sh", "-c", re.search("left 1 standing copy of .*; (.*) frees", remark)[1])
    assert len(standing_copies()) == 1 and runs_seen(repo, "tests") == 2
