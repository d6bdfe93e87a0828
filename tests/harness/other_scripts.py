"""Scripts that write the portable formats without git-evidence, as a team's own would."""

import sys

#: Arguments: an output file, and the command. Writes ../RECEIPT.json.
RECEIPT = """
import hashlib, json, os, subprocess, sys, time
output, *command = sys.argv[1:]
started = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
code = subprocess.call(command)
head = subprocess.getoutput("git rev-parse HEAD")
digest = hashlib.sha256(open(output, "rb").read()).hexdigest()
json.dump({
    "started_at": started, "cwd": os.getcwd(), "git_head": head, "command": command,
    "exit_code": code, "output_file": output, "output_sha256": digest,
    "host_class": "free-server", "model_channel": "none",
}, open("../RECEIPT.json", "w"), indent=2)
"""

#: Arguments: a reply, and the command. Writes ../ledger.json.
LEDGER_ENTRY = """
import datetime, hashlib, json, subprocess, sys
reply, *command = sys.argv[1:]
sha = lambda data: hashlib.sha256(data).hexdigest()
done = subprocess.run(command, capture_output=True)
at = datetime.datetime.now(datetime.UTC).isoformat()
json.dump({
    "suggestion": {"label": "first try", "sha256": sha(reply.encode()),
                   "chars": len(reply), "at": at},
    "run": {"cmd": command, "code": done.returncode,
            "stdout_sha256": sha(done.stdout), "stderr_sha256": sha(done.stderr)},
    "agree": done.returncode == 0,
}, open("../ledger.json", "w"), indent=2)
"""

#: Arguments: a folder, and a command that writes junit.xml. Like many, it misses untracked files.
BUNDLE = r"""
out=$1; shift; mkdir -p "$out"; sha=$(git rev-parse HEAD); now=$(date -u +%Y-%m-%dT%H:%M:%SZ)
{ echo "git_sha $sha"; git status --porcelain; git diff --stat; uname -a; } > "$out/env.txt"
git diff --binary HEAD > "$out/agent.patch"
if [ -n "$(git status --porcelain)" ]; then dirty=true; else dirty=false; fi
"$@" > "$out/tests.log" 2>&1; mv junit.xml "$out"
cat > "$out/provenance.json" <<END
{
  "git_sha": "$sha", "git_sha_line": "git_sha $sha", "tree_dirty": $dirty,
  "prompt_sha256": "", "tool_schema_sha256": "", "model_id_reported": "small-1",
  "endpoint_host": "unspecified", "temperature": 0.2, "max_tokens": null,
  "started_at_utc": "$now", "finished_at_utc": "$now",
  "junit_path": "$out/junit.xml", "junit_present": true, "patch_path": "$out/agent.patch",
  "patch_sha256": "$(sha256sum < "$out/agent.patch" | cut -c1-64)"
}
END
"""


def their_receipt(repo, output, *command):
    repo.must(sys.executable, "-c", RECEIPT, output, *command)
    return repo.path.parent / "RECEIPT.json"


def their_ledger_entry(repo, *command):
    repo.must(sys.executable, "-c", LEDGER_ENTRY, "All tests pass.", *command)
    return repo.path.parent / "ledger.json"


def their_bundle(repo, *command):
    repo.must("sh", "-c", BUNDLE, "sh", folder := repo.path.parent / "run-1", *command)
    return folder
