"""The tools that surround a check's command. They know nothing of notes or of the gate.

- Before it runs: `shell` builds the command line, and `environment`, `versions` and `editable`
  describe the surroundings. `started_programs` finds the programs that the command names.
- What it produces: `capture` keeps its output, `products` finds its files, `junit` reads reports,
  and `missing_command` tells a command that was not found from a failure.
- What must not be stored: `redact`, `secret_files` and `anonymize`.
- OpenSSH: `ssh` and host.sh run a check on another host, and `ssh_keygen` signs records.

The package `run` puts these together; start at run/recording.py.
"""
