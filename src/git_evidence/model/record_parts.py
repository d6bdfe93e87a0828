"""The enums and the nested objects that records are made of."""

from collections.abc import Mapping, Sequence
from enum import StrEnum

from git_evidence.model.fields import JsonObject, field

MAX_FAILING_NAMES = 10  # in a receipt; its `outcomes` artifact has all of them


class Result(StrEnum):
    """How one run ended."""

    PASS = "pass"
    FAIL = "fail"
    VOID = "void"  # the tree changed during the run
    UNFINISHED = "unfinished"  # it never started, was stopped, or did not test the tree


class HostClass(StrEnum):
    """The kind of machine that ran a check. Only a pass from its own class supersedes a failure."""

    LAPTOP = "laptop"
    CI = "ci"
    FREE_SERVER = "free-server"


class ModelChannel(StrEnum):
    """The kind of language model that took part in a run or wrote a reply."""

    NONE = "none"
    LOCAL = "local"
    FREE_MODEL = "free-model"


class ImportSource(StrEnum):
    """What another script wrote, and `import` made a receipt of. The values are for messages."""

    RECEIPT = "a RECEIPT.json"
    LEDGER_ENTRY = "a ledger entry"
    BUNDLE = "another script's bundle"


class TrialState(StrEnum):
    CANDIDATE = "candidate"
    REFUSED = "refused"


class TrialStage(StrEnum):
    """The step at which a trial was refused."""

    DRIFT = "drift"
    READ = "read"
    PATHS = "paths"
    APPLY = "apply"
    RUN = "run"


class Spec(JsonObject):
    """The keys of a check that decide its outcome; see `Check.spec`, which writes them all."""

    argv: Sequence[str] = field(key="run", default=())  # empty if `run` is a shell line
    dir: str = ""
    junit: Sequence[str] = ()
    outputs: Sequence[str] = ()
    arguments: Sequence[str] = ()  # what the user added, for a narrower run


class Host(JsonObject):
    name: str = ""  # the same as `id` if the user hides their identity
    id: str = ""
    user: str | None = None
    host_class: HostClass = field(key="class")  # as claimed; `Trust.host_class` checks the claim
    os: str = ""
    executable: str | None = None
    alias: str | None = field(default=None, omit_default=True)  # as given to --host

    @property
    def is_mac(self) -> bool:
        return self.os.startswith("Darwin")


class Environment(JsonObject):
    uname: str = ""
    python: str | None = None  # this and the next two are versions
    cc: str | None = None
    tool: str | None = None
    lock_files: Mapping[str, object] = field(default={})  # SHA-256 by path
    image: str | None = None
    variables: Mapping[str, object] = field(default={})
    # The rest is missing from a run on another host.
    programs: Sequence[str] = ()  # the paths of those that the command names
    node: str | None = field(default=None, omit_default=True)
    packages: Mapping[str, object] = field(default={})  # a digest for each language


class Provenance(JsonObject):
    """What the user said, or an agent's hook saw, of the model behind a run or a reply."""

    prompt_sha256: str | None = field(default=None, omit_default=True)
    tool_schema_sha256: str | None = field(default=None, omit_default=True)
    model_id_reported: str | None = field(default=None, omit_default=True)
    endpoint_host: str | None = field(default=None, omit_default=True)
    temperature: float | None = field(default=None, omit_default=True)
    max_tokens: int | None = field(default=None, omit_default=True)
    turn: str | None = field(default=None, omit_default=True)  # joins a turn's runs and replies


class ReportCounts(JsonObject):
    """The totals of one or more JUnit reports."""

    tests: int = 0
    failed: int = 0
    errored: int = 0
    skipped: int = 0
    failing: Sequence[str] = ()  # the first names
    suite_errors: int = 0  # errors outside any test case
    retried: int = field(default=0, omit_default=True)  # tests that passed on a retry
    #: `executed` as earlier releases counted it: each attempt, and some tests that did not run.
    #: Their own receipts lack it.
    legacy_executed: int | None = field(default=None, omit_default=True)

    @property
    def executed(self) -> int:
        return self.tests - self.skipped

    @property
    def passed(self) -> int:
        return self.executed - self.failed - self.errored

    @property
    def failures(self) -> int:
        """The number of failed tests, errored tests and errors outside any test."""
        return self.failed + self.errored + self.suite_errors

    def plus(self, other: "ReportCounts") -> "ReportCounts":
        return ReportCounts(
            tests=self.tests + other.tests,
            failed=self.failed + other.failed,
            errored=self.errored + other.errored,
            skipped=self.skipped + other.skipped,
            failing=[*self.failing, *other.failing][:MAX_FAILING_NAMES],
            suite_errors=self.suite_errors + other.suite_errors,
            retried=self.retried + other.retried,
            legacy_executed=(self.legacy_executed or 0) + (other.legacy_executed or 0),
        )

    def with_failing(self, names: Sequence[str]) -> "ReportCounts":
        return self.from_json(self.json | {"failing": list(names)})


class UnresolvedFailure(JsonObject):
    """A failure that a pass does not supersede, because of the tests that the pass left out."""

    failure: str  # its id
    tests: Sequence[str]  # the first that failed and did not run; none if the counts decided


class Reads(JsonObject):
    """What a run read outside its inputs. It has a `digest`, or else one of the two reasons.

    Paths start at the root, which is ".". Among the `files`, one that ends in a slash is a folder
    with all that it holds.
    """

    files: Sequence[str] = field(default=(), omit_default=True)
    folders: Sequence[str] = field(default=(), omit_default=True)  # for the names in each
    subtrees: Sequence[str] = field(default=(), omit_default=True)  # for the names at any depth
    digest: str | None = field(default=None, omit_default=True)  # of what the tree had at those
    whole_tree: str | None = field(default=None, omit_default=True)  # why any file may matter
    unobserved: str | None = field(default=None, omit_default=True)  # why nothing is known


class FileHash(JsonObject):
    path: str
    sha256: str


class Artifact(JsonObject):
    """Names a stored log, report, output, reply or patch by the hash of the stored bytes."""

    name: str
    sha256: str
    redacted: bool = False
    capped: bool = False  # whether its middle was left out
    executable: bool = field(default=False, omit_default=True)
    secret: bool = field(default=False, omit_default=True)  # if so, it is never published

    @property
    def alterations(self) -> str:
        """How the stored bytes differ from the original, in words; empty if they do not."""
        flags = {"redacted": self.redacted, "capped": self.capped}
        return " and ".join(word for word, is_set in flags.items() if is_set)


class Claim(JsonObject):
    """What a reply says about one check."""

    check: str | None  # None if the policy has no check for its topic
    result: Result = field(key="claim")
    inferred: bool = False  # found in the text, not given with --claim
    topic: str | None = None
    stated: int | None = None  # how many tests it says passed
    words: str | None = None  # the text that it was inferred from
