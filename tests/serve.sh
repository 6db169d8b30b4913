#!/usr/bin/env bash
# Plays the stack test's scenes on `gavel serve`, and then kills it and fills its disk. Needs Linux with user
# namespaces, Rust, git, Node 20 and Python 3.11, and installs the rest, Chromium only as root.
# Arguments go to tests/stack/main.py: try --help.
# GAVEL_BIN_DIR names a directory in which gavel and gavel-fakes are already built.
set -euo pipefail
programs=${GAVEL_BIN_DIR:+$(realpath "$GAVEL_BIN_DIR")}
cd "$(dirname "$0")/.."

source .ci/tools.sh
install_tools
install_packages tests/contracts
# apt can't work inside the namespace below.
install_chromium

target=${CARGO_TARGET_DIR:-target}
[[ -n $programs ]] || cargo build --locked --workspace --bin gavel --bin gavel-fakes

# In a mount namespace of its own, the test can make a small disk that nothing else sees.
exec unshare --map-root-user --mount \
  python -u tests/stack/main.py --programs "${programs:-$target/debug}" --out "$target/serve-test" "$@"
