"""One check on one tree, as it is asked for."""

from typing import NamedTuple

from git_evidence.gate.subjects import Target
from git_evidence.git.repository import Repository
from git_evidence.git.settings import choose_host_class, hides_identity
from git_evidence.model.policy import Check, Policy
from git_evidence.model.record_parts import HostClass, ModelChannel, Provenance


class Job(NamedTuple):
    target: Target
    check: Check
    subject: str
    in_force: Policy  # whose gate and signers count


class RunOptions(NamedTuple):
    host_class: HostClass
    model_channel: ModelChannel = ModelChannel.NONE
    hidden: bool = False  # whether the receipt keeps out the host's name, the user and full paths
    host: str | None = None  # to run on, as ssh knows it
    provenance: Provenance | None = None
    replays: str | None = None  # the id of the receipt that this run repeats
    made_up_tree: bool = False  # whether `freeze`, `try` or `prove` composed the tree
    is_experiment: bool = False  # for `freeze`, `try` or `prove`


def run_options_for(repo: Repository, host: str | None, host_class: str | None) -> "RunOptions":
    """This machine's settings say nothing of another host's class."""

    if host is not None:
        from git_evidence.runner.ssh import check_alias

        check_alias(host)
    chosen = choose_host_class(repo, host_class or (HostClass.FREE_SERVER if host else None))
    return RunOptions(HostClass(chosen), hidden=hides_identity(repo), host=host)
