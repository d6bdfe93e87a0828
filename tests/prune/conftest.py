import pytest
from harness import Repo


@pytest.fixture(
    params=["main worktree", pytest.param("linked, in reftable", marks=pytest.mark.external)]
)
def places(request, tmp_path):
    """Where to prune, and a worktree with a detached HEAD to work in."""
    is_linked = request.param != "main worktree"
    if is_linked:
        request.getfixturevalue("new_git")
    repo = Repo.create(tmp_path / "my café", *["--ref-format=reftable"] * is_linked)
    repo.commit(files={"app.txt": "one\n"})
    if is_linked:
        repo.git("worktree", "add", "-q", "--detach", tmp_path / "linked")
        return repo, Repo(tmp_path / "linked")
    repo.git("checkout", "-q", "--detach")
    return repo, repo
