#!/bin/sh
# The official clients against `acp` and `serve`. Usage: tests/acp/run.sh [BINARY]. Needs npm, and a Python with the
# packages of .ci/requirements.txt; installs the rest, Node 22 included, under target/.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
binary=$(realpath "${1:-$here/../../target/debug/brant}")
peers=$here/../../target/acp-peers
node=node-$(node -p 'process.platform + "-" + process.arch')
npm install --prefix "$peers" --silent --no-audit --no-fund --ignore-scripts --force \
    "$node@22" acpx@0.19.1 @agentclientprotocol/sdk@2.12.1
PATH=$peers/node_modules/$node/bin:$peers/node_modules/.bin:$PATH
timeout 600 python3 "$here/clients.py" "$binary" "$peers/node_modules/@agentclientprotocol/sdk/schema/v1/schema.json"
