#!/usr/bin/env bash
# Builds dist/gavel-VERSION-TARGET.tar.gz: the CLI, the function zips and the CDK app.
# Needs Rust, Node and cargo-lambda. Whoever deploys the archive needs only Node.
set -euo pipefail
cd "$(dirname "$0")/.."

target=x86_64-unknown-linux-gnu
built=${CARGO_TARGET_DIR:-target}
version=$(cargo pkgid --package gavel | sed 's/.*[#@]//')
name=gavel-$version-$target
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir -p "$stage/$name/bin" dist

# cargo-lambda links against an old glibc, so the CLI is built with it too and runs on old systems.
binaries=(--bin gavel)
for function in functions/*/; do binaries+=(--bin "gavel-$(basename "$function")"); done
cargo lambda build --release --locked --target "$target" --output-format zip --lambda-dir "$stage/$name/lambda" "${binaries[@]}"
rm -r "$stage/$name/lambda/gavel"
cp "$built/$target/release/gavel" "$stage/$name/bin/"

git ls-files -z infra docs examples README.md CHANGELOG.md LICENSE | xargs -0 cp --parents --target-directory "$stage/$name"
(cd "$stage/$name/infra" && node -e '
  const fs = require("node:fs");
  const app = JSON.parse(fs.readFileSync("cdk.json"));
  app.context = { ...app.context, GAVEL_ZIPS: "../lambda" };
  fs.writeFileSync("cdk.json", JSON.stringify(app, null, 2) + "\n");
')

tar --create --gzip --owner 0 --group 0 --file "dist/$name.tar.gz" --directory "$stage" "$name"
echo "dist/$name.tar.gz"
