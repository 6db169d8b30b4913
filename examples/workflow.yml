# Copy this to .github/workflows/gavel.yml. Replace OWNER and COMMIT with where you keep Gavel and the commit to use.
name: Gavel

on:
  pull_request:
    # `edited` covers a change of base.
    types: [opened, synchronize, reopened, edited]
  push:
    branches: [main, master]
  # This runs on the default branch, whatever its name, and keeps GitHub from dropping the built command.
  schedule:
    - cron: "17 4 * * *"

permissions: {}

# One review at a time, and none is cancelled, so that each starts from the state of the one before.
concurrency:
  group: gavel-${{ github.event.pull_request.number }}

jobs:
  review:
    # `edited` also comes for a pull request that has been merged.
    if: github.event.pull_request.state == 'open'
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: OWNER/gavel@COMMIT
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}

  # Pull requests can read the default branch's cache, but not each other's.
  build:
    if: github.event_name != 'pull_request'
    runs-on: ubuntu-latest
    steps:
      - uses: OWNER/gavel@COMMIT
        with:
          install-only: "true"
