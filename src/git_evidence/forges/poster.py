"""The process that waits for `git push` to end, and posts the verdicts on what arrived."""

import json
import sys
import time

from git_evidence.forges.after_push import PosterJob
from git_evidence.forges.posting import Posting
from git_evidence.forges.tips import Tip, TipJudge
from git_evidence.git.repository import Repository
from git_evidence.system.process_tree import wait_for_exit

PATIENCE = 3700  # seconds of waiting, which outlasts GitHub's hourly limit
#: Seconds before each look for the commits, since a forge's API can lag behind a push.
ARRIVAL_WAITS = (0, 1, 2)


def main() -> None:
    job = PosterJob(*json.load(sys.stdin))
    wait_for_exit(job.git_pid)
    with Repository() as repo:
        tips = [Tip(commit, ref) for ref, commit in job.tips]
        judge = TipJudge(repo, job.base, job.is_taken_in)
        for seconds in ARRIVAL_WAITS:
            time.sleep(seconds)
            tips = [*Posting(repo, job.url, PATIENCE).post(tips, judge.statuses).absent]
            if not tips:
                return


if __name__ == "__main__":
    main()
