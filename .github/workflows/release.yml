name: Release

on:
  push:
    # The second kind publishes only the plugins whose versions have been raised.
    tags: ["v*", "plugins-*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      matrix:
        # The oldest Ubuntu on offer, as the desktop window needs at least the WebKitGTK that it was built with.
        os: [ubuntu-22.04, ubuntu-22.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - name: Install Rust
        run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - name: Install the webview's headers
        if: runner.os == 'Linux'
        run: sudo apt-get update -qq && sudo apt-get install -y -qq libwebkit2gtk-4.1-dev
      - name: Install micromamba, which fetches an old glibc
        if: runner.os == 'Linux'
        uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: scripts/release.sh out
        env:
          UPDATE_URL: ${{ github.server_url }}/${{ github.repository }}/releases/latest/download
          INDEX: ${{ vars.INDEX }}
          INDEX_KEY: ${{ vars.INDEX_KEY }}
      - name: See that it starts, and is the tagged version
        run: |
          [[ $GITHUB_REF_NAME == plugins-* ]] || test "$(out/bin/brant --version)" = "${GITHUB_REF_NAME#v}"
          out/bin/brant plugin list
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}
          path: |
            out/publish/*.tar.gz
            out/publish/*.zip
          if-no-files-found: error

  # The only job that sees the key. It compiles nothing.
  publish:
    needs: build
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: unsigned
          merge-multiple: true
      - name: Sign every platform's release
        env:
          SIGNING_KEY: ${{ secrets.SIGNING_KEY }}
          BRANT_KEY_PASSWORD: ${{ secrets.SIGNING_KEY_PASSWORD }}
        run: |
          sudo apt-get update && sudo apt-get install -y wixl msitools
          mkdir stock
          tar -xzf unsigned/*-linux-x86_64.tar.gz -C stock --strip-components 1
          (umask 077 && printenv SIGNING_KEY >"$RUNNER_TEMP/signing.key")
          for archive in unsigned/*; do
            stock/bin/brant brand build stock/share/brant --release "$archive" \
              --out out --publish site --package deb,rpm,msi --key "$RUNNER_TEMP/signing.key"
          done
      - name: Publish every platform's plugins to the index
        if: vars.INDEX != ''
        env:
          INDEX: ${{ vars.INDEX }}
          INDEX_USER: ${{ secrets.INDEX_USER }}
          INDEX_PASSWORD: ${{ secrets.INDEX_PASSWORD }}
          BRANT_KEY_PASSWORD: ${{ secrets.SIGNING_KEY_PASSWORD }}
        run: |
          for archive in unsigned/*.tar.gz; do
            mkdir -p "unpacked/$archive"
            tar -xzf "$archive" -C "unpacked/$archive" --strip-components 1
          done
          for archive in unsigned/*.zip; do
            unzip -q "$archive" -d "unpacked/$archive"
            mv "unpacked/$archive"/*/share "unpacked/$archive"
          done
          printenv INDEX_PASSWORD | docker login "$(cut -d/ -f3 <<<"$INDEX")" --username "$INDEX_USER" --password-stdin
          stock/bin/brant plugin publish unpacked/unsigned/*/share/brant/plugins/* \
            --to "$INDEX" --key "$RUNNER_TEMP/signing.key" --skip-published
      - name: Make a draft release
        if: startsWith(github.ref_name, 'v')
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: gh release create "$GITHUB_REF_NAME" site/* --draft --verify-tag --generate-notes
