# shellcheck shell=bash
# Installs into .tools/ and node_modules/. Source it from the repository's root.

install_tools() {
  [[ -x .tools/venv/bin/python ]] || python3 -m venv .tools/venv
  export PATH=$PWD/.tools/venv/bin:$PATH
  pip install --quiet --disable-pip-version-check --requirement .ci/requirements.txt
}

install_packages() {
  [[ $1/node_modules/.package-lock.json -nt $1/package-lock.json ]] ||
    npm ci --prefix "$1" --ignore-scripts --no-audit --no-fund
}
