#!/bin/sh
# Signing in to npm's `oidc-provider`, with the provider that `plugin new` makes, installed isolated, and with the
# example brand, installed from its deb.
# Usage: tests/oidc/run.sh [BINARY]. Needs Debian, cargo and npm; installs the rest, Node 22 included, under target/.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
root=$here/../..
BRANT=$(realpath "${1:-$root/target/debug/brant}")
mkdir -p "$root/target/oidc-peers"
cd "$root/target/oidc-peers"

node=node-$(node -p 'process.platform + "-" + process.arch')
if ! cmp -s "$here/package.json" installed.json; then
    cp "$here/package.json" .
    npm install --silent --no-audit --no-fund --no-save --ignore-scripts "$node@22"
    cp "$here/package.json" installed.json
fi
PATH=$PWD/node_modules/$node/bin:$PATH
cp "$here"/*.mjs .

# With the repository's versions, in the bundle's folder, only the SDK and the provider are left to compile.
rm -rf acme
HOME=$PWD/home "$BRANT" plugin new provider acme 2>new.log
cp "$root/Cargo.lock" acme
(cd acme && CARGO_TARGET_DIR=$root/target/plugins cargo build --quiet --offline)

BRANT=$BRANT BRAND=$root/branding/acme PLUGIN=$root/target/plugins/debug/libacme.so node --test --test-reporter=spec sign-in.mjs rollout.mjs
