# Builds {{name}} for each platform, and publishes it when a tag such as v0.1.0 is pushed.
# Raise the manifest's version first: a published version never changes. The repository needs these settings.
#
#   Variables  PLUGIN_INDEX          where to publish, as oci://HOST/NAME
#              REGISTRY_USER         the login there
#              INSTALL_SCRIPT        the address of {{program}}'s install.sh
#   Secrets    REGISTRY_PASSWORD
#              SIGNING_KEY           the text of the secret key from `{{program}} plugin keygen`
#              SIGNING_KEY_PASSWORD  if it has one
name: Publish

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      matrix:
        # An old Ubuntu, as a library needs at least the glibc that it was built with.
        include:
          - {os: ubuntu-22.04, library: lib{{stem}}.so}
          - {os: ubuntu-22.04-arm, library: lib{{stem}}.so}
          - {os: macos-15, library: lib{{stem}}.dylib}
          - {os: macos-15-intel, library: lib{{stem}}.dylib}
          - {os: windows-2025, library: {{stem}}.dll}
    runs-on: ${{ matrix.os }}
    env:
      LIBRARY: ${{ matrix.library }}
    steps:
      - uses: actions/checkout@v5
{{build steps}}
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}
          path: ${{ matrix.library }}
          if-no-files-found: error

  # The only job that sees the key. It compiles nothing.
  publish:
    needs: build
    runs-on: ubuntu-24.04
    env:
      PLUGIN_INDEX: ${{ vars.PLUGIN_INDEX }}
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: built
      - name: Install {{program}}
        env:
          INSTALL_SCRIPT: ${{ vars.INSTALL_SCRIPT }}
        run: |
          curl -fsSL "$INSTALL_SCRIPT" | sh
          echo "$HOME/.local/bin" >> "$GITHUB_PATH"
      - name: Log in to the registry
        env:
          REGISTRY_USER: ${{ vars.REGISTRY_USER }}
          REGISTRY_PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
        run: |
          repository=${PLUGIN_INDEX#oci://}
          printenv REGISTRY_PASSWORD | docker login "${repository%%/*}" --username "$REGISTRY_USER" --password-stdin
      - name: Publish
        env:
          SIGNING_KEY: ${{ secrets.SIGNING_KEY }}
          {{key password}}: ${{ secrets.SIGNING_KEY_PASSWORD }}
        run: |
          (umask 077 && printenv SIGNING_KEY > "$RUNNER_TEMP/signing.key")
          {{program}} plugin publish built/*/* --to "$PLUGIN_INDEX" --key "$RUNNER_TEMP/signing.key"
