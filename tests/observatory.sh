#!/usr/bin/env bash
# Lints and type-checks the observatory's page, then drives it in Chromium.
# Needs Node 20 and `chromium` on PATH, which it installs from Debian when run as root.
# With GAVEL_SCREENSHOTS set to an absolute path, it saves each view there.
# A scene in tests/stack/ calls it with a running observatory's address, a repository and a title, to check only that page.
set -euo pipefail
cd "$(dirname "$0")/.."

source .ci/tools.sh
install_chromium
install_packages tests/observatory
if (($#)); then
  exec tests/observatory/node_modules/.bin/tsx tests/observatory/stack.ts "$@"
fi

if [[ -z ${GAVEL_BIN_DIR:-} ]]; then
  cargo build --locked --workspace --bin gavel --bin gavel-fakes --example scene
  GAVEL_BIN_DIR=$(realpath "${CARGO_TARGET_DIR:-target}/debug")
fi
export GAVEL_BIN_DIR

cd tests/observatory
npm run lint
npm run check
npm test
