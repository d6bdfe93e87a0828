"""Decides when the pre-push hook fetches and publishes evidence, and what a failure there means."""

from contextlib import suppress

from git_evidence.enforce import push_text
from git_evidence.gate.push import Push
from git_evidence.git.repository import Repository
from git_evidence.git.settings import publishing_enabled
from git_evidence.git.transport import strip_credentials
from git_evidence.model.errors import PushRejected
from git_evidence.model.hints import Hint, sync_command
from git_evidence.store.notes import Notes
from git_evidence.system.terminal import describe_error, print_lines, warning_line
from git_evidence.team.publishing import PushExchange

TOPIC_FETCH_TIMEOUT = 20  # seconds; a topic can be pushed without the remote's evidence


class RemoteEvidence:
    """The evidence on the remote that a push goes to.

    Each step may fetch a failure, so it returns the push as the notes judge it afterwards.
    """

    def __init__(self, repo: Repository, remote: str, url: str, publishes: bool) -> None:
        self._repo = repo
        self._display_name = strip_credentials(remote)
        self._exchange = PushExchange(repo, remote, url)
        self._publishes = publishes
        #: Whether our notes hold all of the remote's. Until then, no status may be `success`.
        self.is_taken_in = False

    def take_in(self, push: Push, for_statuses: bool = False) -> Push:
        """Fetch the remote's evidence for the default branch, a tag, publishing or statuses."""
        if push.release_gates:
            self._take_in_or_refuse(only_warn=all(g.mode == "warn" for g in push.release_gates))
        elif self._publishes:
            with suppress(Exception):  # `publish` warns, if it cannot do without the fetch
                if for_statuses or push.lacks_outcomes or self._exchange.has_unpublished(push):
                    self._exchange.take_in(TOPIC_FETCH_TIMEOUT)
                    self.is_taken_in = True
            if self._exchange.fetch_timed_out:
                print_lines(push_text.slow_fetch_lines(self._display_name))
        return push.with_notes(Notes(self._repo.objects))

    def publish(self, push: Push) -> Push:
        """Publish the evidence of an admitted push. If that fails, warn."""
        try:
            if self._publishes and push.notes.fanout.root:
                self._exchange.publish(push)
        except Exception as error:  # no local record is at stake
            print_lines(push_text.publishing_failure_lines(error, self._display_name))
        return push.with_notes(Notes(self._repo.objects))

    def _take_in_or_refuse(self, only_warn: bool) -> None:
        try:
            self._exchange.take_in()
            self.is_taken_in = True
        except Exception as error:
            cause = (
                f"the evidence on {self._display_name} may hold a failure, and could not be"
                f" fetched: {describe_error(error)[0]}"
            )
            if not only_warn:
                raise PushRejected(
                    cause,
                    Hint(sync_command(self._display_name)),
                    Hint(push_text.STOP_PUBLISHING, "or, if you can never fetch from there"),
                ) from None
            print_lines([warning_line(cause)])


def take_in_only(repo: Repository, push: Push, remote: str, url: str) -> Push:
    """Fetch the evidence that the hook would judge the push by, and publish nothing."""
    would_fetch = push.release_gates or push.lacks_outcomes or not push.is_refused
    if not (publishing_enabled(repo) and would_fetch):
        return push
    return RemoteEvidence(repo, remote, url, publishes=True).take_in(push)
