#!/usr/bin/env bash
# Measures `gavel serve` and prints each figure beside its target. docs/measurements.md gives the method.
# Needs Linux, Rust and Python 3.11. Arguments go to tests/bench/served.py: try --help.
# GAVEL_BIN_DIR names a directory in which gavel and gavel-fakes are already built.
set -euo pipefail
programs=${GAVEL_BIN_DIR:+$(realpath "$GAVEL_BIN_DIR")}
cd "$(dirname "$0")/.."

source .ci/tools.sh
install_tools

# The fakes share the machine with the server, so they are optimised too.
[[ -n $programs ]] || cargo build --locked --release --bin gavel --bin gavel-fakes
PYTHONPATH=tests/stack exec python -u tests/bench/served.py --programs "${programs:-${CARGO_TARGET_DIR:-target}/release}" "$@"
