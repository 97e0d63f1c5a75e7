#!/usr/bin/env bash
# Makes our own release for this platform: the default brand, put through `brand build` like any other.
#
#   scripts/release.sh [OUT [OPTION...]]
#
# The options go to `brand build`, as in `--key FILE`. UPDATE_URL is where the release will be served from.
# With a key, the stock plugins are also published as an index: to INDEX if that is oci://HOST/NAME, or else to
# OUT/index. INDEX is where users reach it, and INDEX_KEY its public key, by default the .pub beside the key.
# COMMANDS lists the command plugins to carry, by default "web desktop". CARGO_PROFILE=dev is for a trial run.
# On Linux it links against glibc 2.28, which micromamba fetches unless GLIBC_SYSROOT names a copy.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
target=${CARGO_TARGET_DIR:-$root/target}
out=${1:-$target/releases}
(($# == 0)) || shift
profile=${CARGO_PROFILE:-release}
built=${profile/#dev/debug}

key=''
previous=''
for option; do
  [[ $previous != --key && $previous != -k ]] || key=$option
  [[ $option != --key=* ]] || key=${option#--key=}
  previous=$option
done
if [[ -n ${INDEX:-} && -z ${INDEX_KEY:-} ]]; then
  INDEX_KEY=$(sed -n 2p "${key%.*}.pub") || { echo "INDEX needs INDEX_KEY, or --key with its .pub" >&2 && exit 1; }
fi

# A trial run must not start to fail with the calendar.
[[ $profile != release ]] || python3 "$root/scripts/model_facts.py" check "$(date +%F)"

case $(uname -s) in
  Darwin) exe='' prefix=lib suffix=dylib ;;
  Linux) exe='' prefix=lib suffix=so ;;
  *) exe=.exe prefix='' suffix=dll ;;
esac

is_for_old_glibc=false
if [[ $profile == release && $(uname -s) == Linux ]]; then
  is_for_old_glibc=true
  # A folder of its own, as cargo would not notice that the C compiler is another.
  target=$target/glibc-2.28
  mkdir -p "$target"
  target=$(realpath "$target")
  if [[ -z ${GLIBC_SYSROOT:-} ]]; then
    machine=$(uname -m)
    GLIBC_SYSROOT=$target/sysroot/$machine-conda-linux-gnu/sysroot
    [[ -d $GLIBC_SYSROOT ]] ||
      micromamba create --quiet --yes -p "$target/sysroot" -c conda-forge "sysroot_linux-${machine#x86_}=2.28"
  fi
  GLIBC_SYSROOT=$(realpath "$GLIBC_SYSROOT")
  SYSTEM_CC=$(command -v cc)
  export GLIBC_SYSROOT SYSTEM_CC PATH=$root/scripts/old-glibc:$PATH
fi

names=()
for manifest in "$root"/plugins/{providers,extensions,guards,middleware}/*/manifest.json; do
  [[ ! -e $manifest ]] || names+=("$(basename "$(dirname "$manifest")")")
done

read -ra commands <<<"${COMMANDS-web desktop}"

# Repeated runs of instructions are shared. The features only add the commands' licences to the host's papers.
outline=()
[[ $profile != release || $(uname -sm) != 'Linux x86_64' ]] || outline=(-Cllvm-args=-enable-machine-outliner=always)
BRANT_BUNDLE=none cargo rustc --manifest-path "$root/Cargo.toml" --locked --profile "$profile" --target-dir "$target" \
  --package brant --bin brant --features "${commands[*]-}" -- ${outline[@]+"${outline[@]}"}

# Where and how the host's build script builds them too.
build() {
  cargo build --manifest-path "$root/$1/Cargo.toml" --locked --profile "$profile" \
    --config 'profile.release.opt-level="s"' --target-dir "$target/plugins" "${@:2}"
}
build . "${names[@]/#/--package=brant-}"
if ((${#commands[@]})); then
  build plugins/commands "${commands[@]/#/--package=brant-}"
  names+=("${commands[@]}")
fi

# A bare host takes the folder `plugins` beside it for its stock.
stage=$(mktemp -d "$target/stage.XXXXXX")
trap 'rm -rf "$stage"' EXIT
mkdir "$stage/plugins"
cp "$target/$built/brant$exe" "$stage/"
for name in "${names[@]}"; do
  cp "$target/plugins/$built/${prefix}brant_${name//-/_}.$suffix" "$stage/plugins/"
done
if $is_for_old_glibc; then
  newest=$(objdump -T "$stage/brant" "$stage"/plugins/* | grep -o 'GLIBC_2\.[0-9]*' | sort -V | tail -1)
  echo "The newest symbol in the host and its plugins is of $newest."
  ((${newest#GLIBC_2.} <= 28)) || { echo "That is too new. Is a linker or CC set for cargo?" >&2 && exit 1; }
fi
cp -R "$root/branding/brant" "$stage/brand"
[[ -z ${UPDATE_URL:-} ]] || printf 'update_url: %s\n' "$UPDATE_URL" >>"$stage/brand/brand.yaml"
[[ -z ${INDEX:-} ]] ||
  printf 'indexes: {stock: {location: "%s", key: "%s"}}\n' "$INDEX" "$INDEX_KEY" >>"$stage/brand/brand.yaml"

"$stage/brant$exe" brand build "$stage/brand" --out "$out" "$@"

# A plugin goes out when its version has been raised. One that was only built again stays as it was published.
if [[ -n $key ]]; then
  index=$out/index
  [[ ${INDEX:-} != oci://* ]] || index=$INDEX
  "$stage/brant$exe" plugin publish "$stage"/plugins/* --to "$index" --key "$key" --skip-published
fi
