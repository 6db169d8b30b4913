#!/usr/bin/env bash
# Reviews real diffs with a real model that you serve, and checks each verdict against the model's raw answers.
# It is slow, so CI leaves it out. Any server with OpenAI's API will do:
#
#   llama-server -m MODEL.gguf --host 127.0.0.1 --port 8080 -c 8192 -np 1
#   OPENAI_BASE_URL=http://127.0.0.1:8080/v1 tests/small-model.sh one.diff two.diff
#
# GAVEL names a command that is already built. With LABELS and CLONES, it runs `gavel eval` too.
set -euo pipefail
root=$(realpath "$(dirname "$0")/..")
: "${OPENAI_BASE_URL:?name the server of the model}" "${1:?name at least one diff}"

if [[ -z ${GAVEL:-} ]]; then
  cargo build --locked --manifest-path "$root/Cargo.toml" --bin gavel
  GAVEL=${CARGO_TARGET_DIR:-$root/target}/debug/gavel
fi
GAVEL=$(realpath "$GAVEL")

# A prompt then takes up to about 5,500 of 8,192 tokens.
export GAVEL_MODEL=${GAVEL_MODEL:-openai/small} GAVEL_SHARD_BYTES=${GAVEL_SHARD_BYTES:-13000} GAVEL_JOBS=1
python3 -u "$root/tests/bench/small_model.py" "$GAVEL" "$@"
[[ -z ${LABELS:-} ]] || "$GAVEL" eval "$LABELS" --clones "${CLONES:?name the directory of the clones}"
