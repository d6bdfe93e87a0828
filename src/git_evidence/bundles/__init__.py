"""`export`, `inspect` and `import`: a run as files that outlive its machine.

Start at `layout`, which names a bundle's files. `exporting` and `packing` write a bundle,
`inspection` and `bundle_checks` verify one, and `importing` adds one to a repository.
What other scripts write is in `receipt_json`, `ledger_entry` and `script_bundle`.
"""
