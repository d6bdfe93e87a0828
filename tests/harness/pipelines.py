"""Runs the jobs of a GitHub workflow or a GitLab pipeline, each in a shallow checkout.

It knows only as much of either language as the manual's examples use. The steps that check out
and install are left out, since `checkout` and this installation stand in for them.
"""

import re
import tempfile
from functools import reduce
from pathlib import Path

import yaml

from harness.repo import Repo


def checkout(repo, ref, name="ci"):
    """Check out `ref` as CI does: one commit deep, detached, and with no other branch."""
    ci = Repo(repo.path.parent / name, repo.remote)
    repo.git("init", "-q", ci.path)
    ci.git("remote", "add", "origin", repo.remote.as_uri())
    ci.git("fetch", "-q", "--depth=1", "origin", ref)
    ci.git("checkout", "-q", "FETCH_HEAD")
    return ci


class Job:
    """One job's checkout, with the exit code and the output of its scripts."""

    def __init__(self, repo, commit, may_push):
        self.temp = tempfile.mkdtemp(prefix="job", dir=repo.path.parent)
        self.clone = checkout(repo, commit, Path(self.temp, "checkout"))
        if not may_push:
            self.clone.git("config", "remote.origin.receivepack", "false")
        self.passed, self.output = True, ""

    def __repr__(self):
        return f"<{'passed' if self.passed else 'failed'}\n{self.output}>"

    def run(self, script, env, *shell_options):
        result = self.clone.call("bash", *shell_options, "-ec", script, env={"CI": "true", **env})
        self.output += result.output
        return result.code == 0


def run_workflow(text, repo, github, secrets):
    """Run a GitHub workflow for the event in the `github` context. Returns the jobs that ran."""
    workflow = yaml.safe_load(text)
    assert github["event_name"] in workflow[True]  # YAML reads `on` as a boolean
    contexts = {"github": github, "secrets": secrets}

    def evaluate(expression):
        def look_up(path):
            return reduce(lambda value, key: (value or {}).get(key), path[0].split("."), contexts)

        python = expression.replace("!cancelled()", "True").replace("always()", "True")
        return _evaluate(python, r"\b(github|secrets|vars)(\.\w+)+", look_up)

    def expand(text):
        def as_text(found):
            value = evaluate(found[1])
            return str(value).lower() if isinstance(value, bool) else value or ""

        return re.sub(r"\$\{\{(.*?)\}\}", as_text, text)

    def starts(item, all_passed):
        condition = item.get("if", "True").removeprefix("${{").removesuffix("}}")
        return (all_passed or "()" in condition) and evaluate(condition)

    jobs = {}
    for name, spec in workflow["jobs"].items():
        needed = jobs.get(spec.get("needs"))
        if not starts(spec, "needs" not in spec or bool(needed and needed.passed)):
            continue
        may_push = spec["permissions"]["contents"] == "write"
        job = jobs[name] = Job(repo, github["sha"], may_push)
        for step in spec["steps"]:
            if "git " in step.get("run", "") and starts(step, job.passed):
                variables = workflow["env"] | step.get("env", {})
                env = {key: expand(value) for key, value in variables.items()}
                job.passed &= job.run(step["run"], {"RUNNER_TEMP": job.temp, **env})
    return jobs


def run_pipeline(text, repo, variables):
    """Run a GitLab pipeline that has these variables. Returns the jobs that ran."""

    def holds(rule):
        return _evaluate(rule["if"], r"\$(\w+)", lambda name: variables.get(name[1]))

    jobs = {}
    for name, spec in yaml.safe_load(text).items():
        rule = next(filter(holds, spec.get("rules", ())), None)
        if rule and (rule.get("when") == "always" or all(job.passed for job in jobs.values())):
            job = jobs[name] = Job(repo, variables["CI_COMMIT_SHA"], may_push=name == "checks")
            job.passed = job.run("\n".join(spec["script"]), variables, "-o", "pipefail")
            job.run("\n".join(spec.get("after_script", ())), variables, "-o", "pipefail")
    return jobs


def _evaluate(expression, variable, look_up):
    """Evaluate comparisons joined by `&&` and `||`, which work as Python's `and` and `or` do."""
    python = expression.replace("&&", "and").replace("||", "or")
    return eval(re.sub(variable, lambda found: repr(look_up(found)), python).strip(), {})
