"""Every call that differs by operating system, so that a port changes no other Python.

There is one module for each concern:

- `startup` prepares our own process, and turns Windows away.
- Starting processes: `process` runs a check's command, `programs` any other program, `child`
  starts git cheaply for the hooks, and `interactive` keeps ssh open. `readiness` waits for pipes.
  `background` starts the worker of `watch`, and `priority` lowers its priority. `detached`
  starts a process that outlives a hook.
- Ending them: `signals`, `signal_numbers`, `process_markers` and `process_tree`.
- Files: `locks`, `lock_files`, `files` (atomic writes), `old_files`, `folders` and `scratch`
  (temporary folders).
- `identity` names the machine and the user, `terminal` prints, and `live_area` redraws.
"""
