#!/bin/sh
# The official MCP conformance suite in client mode, real servers, and the official SDK's client against `mcp NAME`.
# Usage: tests/mcp/run.sh [BINARY]. Needs npm, python3 with venv, git and util-linux's script; installs the rest, Node 22
# included, under target/.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
BRANT=$(realpath "${1:-$here/../../target/debug/brant}")
export BRANT
mkdir -p "$here/../../target/mcp-peers"
cd "$here/../../target/mcp-peers"

node=node-$(node -p 'process.platform + "-" + process.arch')
if ! cmp -s "$here/package.json" installed.json; then
    cp "$here/package.json" .
    npm install --silent --no-audit --no-fund --no-save --ignore-scripts "$node@22"
    python3 -m venv venv
    venv/bin/pip install --quiet mcp-server-git==2026.10.19
    cp "$here/package.json" installed.json
fi
PATH=$PWD/node_modules/$node/bin:$PWD/node_modules/.bin:$PWD/venv/bin:$PATH
cp "$here"/*.mjs .

node --test --test-reporter=spec peers.mjs

# One at a time: `--suite` starts all at once, which on a small machine outlasts the wait for a server to start.
scenarios=$(conformance list --client | awk '$1 == "-" { print $2 }')
test -n "$scenarios"
status=0
for scenario in $scenarios; do
    if conformance client --command "node $PWD/client.mjs" --scenario "$scenario" --timeout 120000 \
        --expected-failures "$here/expected-failures.yaml" >scenario.log 2>&1; then
        echo "$scenario: $(grep -a '^Passed:' scenario.log)"
    else
        echo "$scenario: FAILED"
        cat scenario.log
        status=1
    fi
done
exit "$status"
