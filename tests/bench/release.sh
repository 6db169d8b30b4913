# shellcheck shell=bash disable=SC2034
# Sets `release`, an unpacked archive outside the checkout with its packages installed; `fakes`; and `scratch`.
# Source it from the repository's root.

source .ci/tools.sh
install_tools
export PYTHONPATH=$PWD/tests/stack

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
archive=${GAVEL_ARCHIVE:-$(scripts/release.sh)}
tar --extract --file "$archive" --directory "$scratch"
release=$(echo "$scratch"/gavel-*)
npm ci --prefix "$release/infra" --omit dev --ignore-scripts --no-audit --no-fund --silent

if [[ -z ${GAVEL_FAKES:-} ]]; then
  cargo build --locked --bin gavel-fakes
fi
fakes=$(realpath "${GAVEL_FAKES:-${CARGO_TARGET_DIR:-target}/debug/gavel-fakes}")
