#!/usr/bin/env bash
# Makes our own release for this platform: the default brand, put through `brand build` like any other.
#
#   scripts/release.sh [OUT [OPTION...]]
#
# The options go to `brand build`, as in `--key FILE`. UPDATE_URL is where the release will be served from.
# CARGO_PROFILE=dev is for a trial run.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
target=${CARGO_TARGET_DIR:-$root/target}
out=${1:-$target/dist}
(($# == 0)) || shift
profile=${CARGO_PROFILE:-release}
built=${profile/#dev/debug}
host_profile=${profile/#release/dist}

case $(uname -s) in
  Darwin) exe='' prefix=lib suffix=dylib ;;
  Linux) exe='' prefix=lib suffix=so ;;
  *) exe=.exe prefix='' suffix=dll ;;
esac
names=()
for manifest in "$root"/plugins/{providers,extensions,guards}/*/manifest.json; do
  [[ ! -e $manifest ]] || names+=("$(basename "$(dirname "$manifest")")")
done

(
  # A host that never unwinds needs no tables for it. Only Linux lets them go.
  [[ $host_profile != dist || $suffix != so ]] || export RUSTFLAGS="${RUSTFLAGS:+$RUSTFLAGS }-C force-unwind-tables=no"
  # Parts of SQLite that nothing here uses.
  export LIBSQLITE3_FLAGS
  LIBSQLITE3_FLAGS=$(printf -- '-USQLITE_%s ' ENABLE_{FTS3,RTREE,DBSTAT_VTAB,STAT4,MEMORY_MANAGEMENT} SOUNDEX)
  # On this platform rustc brings its own linker. Equal functions are folded, and repeated runs of instructions shared.
  shrink=()
  [[ $host_profile != dist || $(uname -sm) != 'Linux x86_64' ]] || shrink=(
    -Cllvm-args=-enable-machine-outliner=always '-Clink-arg=-Wl,--icf=all,-O2,--no-eh-frame-hdr'
    "-Clink-arg=-T$root/scripts/no-unwind.ld"
  )
  BRANT_BUNDLE=none cargo rustc --manifest-path "$root/Cargo.toml" --locked --profile "$host_profile" \
    --target-dir "$target" --package brant --bin brant -- ${shrink[@]+"${shrink[@]}"}
)
# Where and how the host's build script builds them too.
cargo build --manifest-path "$root/Cargo.toml" --locked --profile "$profile" --config 'profile.release.opt-level="s"' \
  --target-dir "$target/plugins" "${names[@]/#/--package=brant-}"

# A bare host takes the folder `plugins` beside it for its stock.
stage=$(mktemp -d "$target/stage.XXXXXX")
trap 'rm -rf "$stage"' EXIT
mkdir "$stage/plugins"
cp "$target/${host_profile/#dev/debug}/brant$exe" "$stage/"
for name in "${names[@]}"; do
  cp "$target/plugins/$built/${prefix}brant_${name//-/_}.$suffix" "$stage/plugins/"
done
cp -R "$root/branding/brant" "$stage/brand"
[[ -z ${UPDATE_URL:-} ]] || printf 'update_url: %s\n' "$UPDATE_URL" >>"$stage/brand/brand.yaml"

"$stage/brant$exe" brand build "$stage/brand" --out "$out" "$@"
