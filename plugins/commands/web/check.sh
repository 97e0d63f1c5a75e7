#!/usr/bin/env bash
# Checks the app, builds the web and desktop plugins, and tests them with the host that BRANT_BIN names.
# Needs Node 20, Chromium, Xvfb, xdotool, xdg-utils and WebKitGTK 4.1's headers.
set -euo pipefail
BRANT_BIN=$(realpath "${BRANT_BIN:?set it to the host to test with}")
cd "$(dirname "$0")"

npm ci --prefer-offline
npm run check

cargo build --locked --package brant-web --package brant-desktop

built=$(realpath "${CARGO_TARGET_DIR:-../target}")/debug
BRANT_PLUGIN_PATH=$built/libbrant_web.so:$built/libbrant_desktop.so
export BRANT_BIN BRANT_PLUGIN_PATH
npm test
