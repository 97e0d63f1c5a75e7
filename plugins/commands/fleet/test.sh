#!/bin/sh
# Builds the fleet plugin, and tests it with a real host and Temporal's dev server. Arguments go to the tests.
#
#   BRANT_BIN=target/debug/brant plugins/commands/fleet/test.sh
#
# The host needs the plugins openai, developer and platform. Without `temporal` in PATH, micromamba installs it.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
BRANT_BIN=$(realpath "${BRANT_BIN:-$here/../../../target/debug/brant}")
export BRANT_BIN

if ! command -v temporal >/dev/null; then
    tools=$(realpath -m "${CARGO_TARGET_DIR:-$here/../target}/temporal")
    [ -x "$tools/bin/temporal" ] || micromamba create --quiet --yes -p "$tools" -c conda-forge temporalio-cli=1.7
    PATH=$tools/bin:$PATH
fi

# `cargo test` does not build a library that tests cannot link.
cargo build --locked --manifest-path "$here/Cargo.toml" -p brant-fleet
cargo test --locked --manifest-path "$here/Cargo.toml" -p brant-fleet --test fleet -- "$@"
