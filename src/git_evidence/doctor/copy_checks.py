"""Shows the space that standing copies take."""

from collections.abc import Iterator, Sequence

from git_evidence.doctor.diagnosis import Finding, Fine, Remark
from git_evidence.git.repository import Repository
from git_evidence.model.hints import evidence
from git_evidence.model.phrases import format_size
from git_evidence.run.copies_text import count_copies
from git_evidence.run.standing_copies import StandingCopy, copies_folder, list_standing_copies
from git_evidence.system.folders import disk_usage


def examine(repo: Repository) -> Iterator[Finding]:
    copies = list_standing_copies()
    if own := [copy for copy in copies if copy.belongs_to(repo) and not copy.is_orphaned]:
        yield Fine(f"{_count_and_size(own)} in {copies_folder()}; {evidence('prune')} frees that")
    else:
        yield Fine("no standing copy")
    if orphans := [copy for copy in copies if copy.is_orphaned]:
        prune = evidence("prune", "--older-than", "never")
        yield Remark(
            f"moved or deleted worktrees have left {_count_and_size(orphans)}; {prune} frees that"
        )


def _count_and_size(copies: Sequence[StandingCopy]) -> str:
    size = sum(disk_usage(copy.folder) for copy in copies)
    return f"{count_copies(len(copies))} of {format_size(size)}"
