name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  audit:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: cargo install --locked cargo-deny
      - run: cargo deny --locked check

  # The Linux CLI, the function zips and the CDK app.
  linux:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: pip install cargo-lambda==1.9.2
      - run: cargo test --locked
      - run: scripts/release.sh
      - uses: actions/upload-artifact@v4
        with:
          name: linux
          path: dist/*

  cli:
    strategy:
      matrix:
        include:
          - { os: macos-latest, target: aarch64-apple-darwin, binary: gavel }
          - { os: windows-latest, target: x86_64-pc-windows-msvc, binary: gavel.exe }
    runs-on: ${{ matrix.os }}
    env:
      TARGET: ${{ matrix.target }}
      BINARY: ${{ matrix.binary }}
      # Spares the Windows build an assembler.
      AWS_LC_SYS_PREBUILT_NASM: "1"
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target "$TARGET"
      - run: cargo build --release --locked --package gavel --target "$TARGET"
      - run: |
          "target/$TARGET/release/$BINARY" demo
          name="gavel-${GITHUB_REF_NAME#v}-$TARGET"
          mkdir -p dist "$name/bin"
          cp "target/$TARGET/release/$BINARY" "$name/bin"
          cp README.md LICENSE "$name"
          tar -czf "dist/$name.tar.gz" "$name"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist/*

  publish:
    needs: [audit, linux, cli]
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - run: |
          sha256sum -- *.tar.gz >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes -- *.tar.gz SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
