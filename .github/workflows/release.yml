# A tag such as v0.1.0 drafts a release with an archive for each platform. Run by hand, it only builds and tries them.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        # The oldest Ubuntu, since a program needs the C library that it was built on or a later one.
        runner: [ubuntu-22.04, ubuntu-22.04-arm, macos-15-intel, macos-15]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 120
    env:
      RUSTUP_TOOLCHAIN: "1.95"
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: cargo test --locked --workspace
      - name: Build the archive, and try it
        run: |
          archive=$(release/package dist)
          tar -xzf "$archive" -C "$RUNNER_TEMP"
          release/try "$RUNNER_TEMP"/terrane-*/bin/terrane
      - uses: actions/upload-artifact@v5
        with:
          name: ${{ matrix.runner }}
          path: dist
          if-no-files-found: error

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          cat ./*.sha256 > SHA256SUMS
          sha256sum --check SHA256SUMS
          # This finds no file if the tag is not the version in Cargo.toml.
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes \
            "terrane-${GITHUB_REF_NAME#v}"-*.tar.gz SHA256SUMS
