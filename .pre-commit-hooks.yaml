- id: ctlflow-lint
  name: ctlflow lint
  description: Report faults in TensorFlow control flow.
  entry: ctlflow lint --force-exclude
  language: python
  types_or: [python, jupyter]
  require_serial: true
  minimum_pre_commit_version: "2.9.2"

- id: ctlflow-fix
  name: ctlflow fix
  description: Repair faults in TensorFlow control flow, and report those that are left.
  entry: ctlflow fix --force-exclude
  language: python
  types_or: [python, jupyter]
  require_serial: true
  minimum_pre_commit_version: "2.9.2"
