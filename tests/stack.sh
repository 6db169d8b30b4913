#!/usr/bin/env bash
# Deploys Gavel to an AWS emulator on loopback and uses it. Needs Linux on x86-64, Rust, git, Node 20 and Python 3.11,
# and installs the rest, Chromium only as root. Arguments go to tests/stack/main.py: try --help.
# GAVEL_ZIPS names a directory of zips that are already built.
set -euo pipefail
zips=${GAVEL_ZIPS:+$(realpath "$GAVEL_ZIPS")}
cd "$(dirname "$0")/.."

source .ci/tools.sh
install_tools
install_packages infra
install_packages tests/contracts

target=$(realpath --canonicalize-missing "${CARGO_TARGET_DIR:-target}")
if [[ -n $zips ]]; then
  cargo build --locked --bin gavel --bin gavel-fakes
  programs=$target/debug
else
  # One build makes the command and the fakes too. Its zips are unoptimised, so they stay out of target/lambda.
  zips=$target/stack-test/zips
  cargo lambda build --locked --profile stack --output-format zip --lambda-dir "$zips"
  programs=$target/x86_64-unknown-linux-gnu/stack
fi

exec python -u tests/stack/main.py --zips "$zips" --programs "$programs" --out "$target/stack-test" "$@"
