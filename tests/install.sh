#!/usr/bin/env bash
# Installs the committed Gavel both ways and uses each outside the checkout, with no Rust on PATH.
# Needs what tests/stack.sh needs. Arguments go to `cargo install`.
# GAVEL_ARCHIVE names an archive that is already built, and GAVEL_FAKES a build of gavel-fakes.
set -euo pipefail
cd "$(dirname "$0")/.."
source tests/bench/release.sh

# Cargo takes a git checkout to be unchanged, so a target directory of the workspace could supply stale crates.
env --unset CARGO_TARGET_DIR cargo install --locked --git "file://$PWD" --root "$scratch/installed" "$@" gavel
python -u tests/bench/installed.py --release "$release" --fakes "$fakes" --installed "$scratch/installed/bin/gavel"
