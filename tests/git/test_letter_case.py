"""On a disk that ignores case, the snapshot has the names that are on disk."""

import os
import subprocess

import pytest
from harness import Repo, need_program

from git_evidence.git.letter_case import renamed_by_case
from git_evidence.git.repository import Repository

COMPOSED, DECOMPOSED = "caf\u00e9", "cafe\u0301"


@pytest.fixture
def folder_ignoring_case(tmp_path, tmp_path_factory):
    """A folder on the temporary disk if that ignores case, and otherwise on an exFAT image."""
    folder = tmp_path_factory.mktemp("disk")
    if (tmp_path / "HOME").exists():
        yield folder
        return
    programs = [need_program(name) for name in ("mkfs.exfat", "losetup", "mount.exfat-fuse")]
    with open(image := folder.with_suffix(".img"), "wb") as file:
        file.truncate(32 << 20)
    script = (
        '"$1" "$4" && device=$("$2" --find --show "$4") || exit;'
        '"$3" "$device" "$5"; mounted=$?; "$2" --detach "$device"; exit $mounted'
    )
    mount = subprocess.run(
        ["sh", "-c", script, "sh", *programs, image, folder], capture_output=True
    )
    if mount.returncode:
        pytest.skip("needs the right to mount a disk that ignores case")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)
    image.unlink()


@pytest.fixture
def project(folder_ignoring_case):
    repo = Repo.create(folder_ignoring_case / "project")
    repo.write("Utils.py", "")
    repo.write("Lib/Deep/a.py", "a")
    repo.write("Lib/b.py", "b")
    repo.write("\u00c9t\u00e9", "summer")
    repo.policy(tests=["true"])
    repo.must("git-evidence", "install")
    return repo


def rename(repo, old, new):
    """In two steps, since some drivers ignore a rename that changes only case."""
    (repo.path / old).rename(repo.path / "between").rename(repo.path / new)


def follow_slowly(repo, hint):
    """For a second, the exFAT driver remembers each spelling under which it found a file."""
    repo.must("sh", "-c", hint.replace(" && ", " && sleep 1.1 && ", 1))


def names_in(repo, tree):
    return set(repo.git("ls-tree", "-rz", "--name-only", tree).split("\0")) - {""}


@pytest.mark.external
@pytest.mark.parametrize(
    "renames",
    [
        {"Utils.py": "utils.py"},
        {"Lib": "lib", "lib/Deep": "lib/deep", "lib/deep/a.py": "lib/deep/A.py"},
        {"\u00c9t\u00e9": "\u00e9t\u00e9"},
    ],
)
def test_a_rename_that_git_overlooks_is_refused_until_git_mv(project, renames):
    for old, new in renames.items():
        rename(project, old, new)
    project.passes()
    push = project.push()
    assert push.refused and push.hint().startswith("git mv ")
    project.follow(push)
    assert project.push().admitted
    assert new in names_in(project, "HEAD")


@pytest.mark.external
def test_the_second_hint_gives_the_disk_the_names_of_the_commit(project):
    rename(project, "Lib", "lib")
    project.passes()
    follow_slowly(project, project.push().hint(1))
    assert project.push().admitted
    assert "Lib" in os.listdir(project.path)


@pytest.mark.external
def test_a_folder_of_many_files_is_moved_as_a_whole(project):
    project.commit(files={f"Lib/{number}": "" for number in range(9)})
    rename(project, "Lib", "lib")
    project.passes()
    hint = project.push().hint()
    assert hint == "git mv Lib lib.tmp && git mv lib.tmp lib && git commit"
    follow_slowly(project, f"{hint} -m Rename")
    assert project.push().admitted


@pytest.mark.external
def test_the_disk_decides_where_the_setting_was_turned_off(project):
    project.git("config", "core.ignoreCase", "false")
    rename(project, "Utils.py", "utils.py")
    assert names_in(project, project.receipt()["tree"]) & {"Utils.py", "utils.py"} == {"utils.py"}
    project.follow(project.push())
    assert project.push().admitted


@pytest.mark.external
def test_a_rename_during_a_run_voids_it(project):
    receipt = project.receipt("--", "sh", "-c", "mv Utils.py between && mv between utils.py")
    assert (receipt["result"], receipt["changed_paths"]) == ("void", ["Utils.py", "utils.py"])


@pytest.mark.external
def test_two_tracked_names_for_one_file_both_stay(project):
    blob = project.git("rev-parse", "HEAD:Utils.py")
    project.git("update-index", "--add", "--cacheinfo", f"100644,{blob},utils.py")
    project.git("commit", "-qm", "Made on another system")
    assert project.receipt()["dirty"] is False


def test_a_renamed_folder_keeps_its_new_and_its_ignored_but_tracked_files(plain):
    plain.commit(files={"Lib/a": "a", "Lib/kept.log": "log", "Lib/gone": ""})
    plain.commit(files={".gitignore": "*.log\n"})
    plain.git("config", "core.ignoreCase", "true")
    rename(plain, "Lib", "lib")
    plain.write("lib/new", "")
    (plain.path / "lib/gone").unlink()
    names = names_in(plain, plain.receipt("--", "true")["tree"])
    assert names == {".gitignore", "app.txt", "lib/a", "lib/kept.log", "lib/new"}


def test_a_decomposed_name_is_no_rename_unless_its_case_differs(plain):
    plain.git("config", "core.precomposeUnicode", "true")
    plain.write(DECOMPOSED, "")
    plain.write(COMPOSED.upper() + "2", "")
    with Repository(str(plain.path)) as repo:
        renamed = renamed_by_case(repo, [COMPOSED, f"{DECOMPOSED}2"])
    assert renamed == {f"{DECOMPOSED}2": f"{COMPOSED.upper()}2"}
