"""The tools that surround a check's command. They know nothing of notes or of the gate.

- Before it runs: `shell` builds the command line, and `started_programs` finds the programs in it.
  `environment`, `toolchain`, `versions`, `packages` and `editable` describe the surroundings.
- What it produces: `capture` keeps its output, `products` finds its files, `junit` reads reports,
  `missing_command` tells a command that was not found from a failure, and `git_trace` tells
  whether it asked git for its files.
- What must not be stored: `redact`, `secret_files` and `anonymize`.
- OpenSSH: `ssh` and host.sh run a check on another host, and `ssh_keygen` signs records.
  `verifier` verifies them, with `ssh_keygen` and, where there are many, with `plain_keys`.

The package `run` puts these together; start at run/recording.py.
"""
