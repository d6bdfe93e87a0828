"""A job, which is one check on one tree, and the options that it runs with."""

from typing import NamedTuple

from git_evidence.gate.default_branch import DefaultBranch
from git_evidence.gate.subjects import Target
from git_evidence.git.repository import Repository
from git_evidence.git.settings import GlobalSettings, choose_host_class, hides_identity
from git_evidence.model.policy import Check
from git_evidence.model.record_parts import HostClass, ModelChannel, Provenance
from git_evidence.run.agent_turns import provenance_of_turn
from git_evidence.runner.ssh import check_alias


class Job(NamedTuple):
    target: Target
    check: Check
    subject: str
    default_branch: DefaultBranch  # its gate and signers decide which receipts count
    is_implied: bool = False  # whether it has to run only for the sake of a job that needs it
    sees_other_files: bool = False  # whether its copy has the files of a check it does not need

    @property
    def is_observed(self) -> bool:
        """Whether a copy observes its reads.

        `try` and `prove` run a check without its inputs, and yet they fill that check's caches.
        """
        as_in_policy = (c for c in self.target.policy.checks if c.name == self.check.name)
        return any(check.is_narrowed for check in (self.check, *as_in_policy))


class RunOptions(NamedTuple):
    """Where jobs run, and what their receipts say besides the result."""

    host_class: HostClass
    model_channel: ModelChannel = ModelChannel.NONE
    hides_identity: bool = False  # whether to leave out the host's name, the user and full paths
    host: str | None = None  # the ssh alias of another host to run on
    provenance: Provenance | None = None
    replays: str | None = None  # the id of the receipt that this run repeats
    is_experiment: bool = False  # whether `freeze`, `try` or `prove` asked for the run
    made_up_tree: bool = False  # whether that command also composed the tree
    is_recorded: bool = True  # whether its receipt is filed; if not, it can never count
    fresh: bool = False  # whether to run in a copy that has nothing from earlier runs
    chose_copy: bool = False  # whether `push` or `watch` chose a copy, without being asked to


def run_options_for(
    repo: Repository | GlobalSettings, host: str | None, host_class: str | None
) -> RunOptions:
    """Return a run's options, from `--host`, `--host-class`, the settings and an agent's hook.

    This machine's settings say nothing about another host, whose class defaults to free-server.
    """
    if host is not None:
        check_alias(host)
    chosen = choose_host_class(repo, host_class or (HostClass.FREE_SERVER if host else None))
    seen = provenance_of_turn(repo) if isinstance(repo, Repository) else None
    return RunOptions(chosen, hides_identity=hides_identity(repo), host=host, provenance=seen)
