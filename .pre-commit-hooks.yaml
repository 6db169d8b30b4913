# Both run the `gavel` that is installed, so pre-commit builds nothing.
- id: gavel
  name: gavel
  description: Reviews what is about to be committed
  # Git names an index only during a commit. Otherwise, as with `--all-files`, nothing may be staged.
  entry: sh -c 'exec gavel review ${GIT_INDEX_FILE:+--staged} "$@"' --
  language: system
  pass_filenames: false
  # A commit that only deletes files has none to match.
  always_run: true
  stages: [pre-commit]
  minimum_pre_commit_version: 3.2.0

- id: gavel-push
  name: gavel
  description: Reviews the first branch of a push. examples/pre-push reviews them all
  entry: sh -c 'exec gavel review --head "${PRE_COMMIT_LOCAL_BRANCH:-HEAD}" "$@"' --
  language: system
  pass_filenames: false
  always_run: true
  stages: [pre-push]
  minimum_pre_commit_version: 3.2.0
