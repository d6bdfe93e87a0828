"""A run with many outputs stores them through pygit2, and git reads them back."""

from harness import files_in, seq

from git_evidence.store.artifacts import BULK_THRESHOLD


def test_outputs_past_the_bulk_threshold_are_restored_whole(plain, tmp_path):
    write = f"mkdir out && cd out && {seq(BULK_THRESHOLD + 1)} | split -a3 -l1"
    receipt = plain.receipt("--output", "out", "--", "sh", "-c", write)
    plain.must("git", "evidence", "restore", receipt["id"], "--to", tmp_path / "restored")
    restored = sorted(files_in(tmp_path / "restored/out").values())
    assert len(restored) > BULK_THRESHOLD
    assert restored == sorted(files_in(plain.path / "out").values())
