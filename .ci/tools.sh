# shellcheck shell=bash
# Installs into .tools/ and node_modules/, and Chromium from Debian. Source it from the repository's root.

install_tools() {
  [[ -x .tools/venv/bin/python ]] || python3 -m venv .tools/venv
  export PATH=$PWD/.tools/venv/bin:$PATH
  pip install --quiet --disable-pip-version-check --requirement .ci/requirements.txt
}

install_packages() {
  [[ $1/node_modules/.package-lock.json -nt $1/package-lock.json ]] ||
    npm ci --prefix "$1" --ignore-scripts --no-audit --no-fund
}

install_chromium() {
  command -v chromium >/dev/null && return
  ((EUID == 0)) || { echo "install Chromium, so that \`chromium\` is on PATH" >&2; exit 2; }
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes chromium >/dev/null
}

# Prints the path of LiteLLM's table of prices. Only that file is kept, and none of LiteLLM's code is installed or run.
litellm_prices() {
  local version=1.115.1
  local table=$PWD/.tools/litellm-$version.json wheels
  if [[ ! -s $table ]]; then
    wheels=$(mktemp -d)
    pip download --quiet --disable-pip-version-check --no-deps --only-binary :all: --dest "$wheels" "litellm==$version" >&2 &&
      python -c 'import sys, zipfile; sys.stdout.buffer.write(zipfile.ZipFile(sys.argv[1]).read(sys.argv[2]))' \
        "$wheels"/*.whl litellm/model_prices_and_context_window_backup.json >"$table"
    rm -rf "$wheels"
  fi
  [[ -s $table ]] && echo "$table"
}
