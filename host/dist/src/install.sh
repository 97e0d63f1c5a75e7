#!/bin/sh
# Installs one version, after checking its archive against the checksum below.
#
#   sh install.sh [--prefix FOLDER] [--from ADDRESS|FOLDER]
set -eu

name='@name@'
version='@version@'
checksums='@checksums@'
from='@from@'

fail() {
  printf 'error: %s\n' "$1" >&2
  exit "${2:-1}"
}

has() { command -v "$1" >/dev/null 2>&1; }

platform() {
  system=$(uname -s | tr '[:upper:]' '[:lower:]')
  machine=$(uname -m)
  [ "$system" != darwin ] || system=macos
  [ "$machine" != arm64 ] || machine=aarch64
  printf '%s-%s' "$system" "$machine"
}

fetch() {
  case $1 in
    http://* | https://*)
      if has curl; then
        curl --fail --silent --show-error --location --output "$2" "$1"
      elif has wget; then
        wget -q -O "$2" "$1"
      else
        fail "curl or wget is needed"
      fi
      ;;
    *) cp -- "$1" "$2" ;;
  esac
}

sha256() {
  if has sha256sum; then sha256sum; else shasum -a 256; fi | cut -d ' ' -f 1
}

main() {
  prefix=
  while [ $# -gt 0 ]; do
    case $#:$1 in
      *:--prefix=*) prefix=${1#*=} ;;
      *:--from=*) from=${1#*=} ;;
      1:--prefix | 1:--from) fail "$1 needs a value" 2 ;;
      *:--prefix) prefix=$2 && shift ;;
      *:--from) from=$2 && shift ;;
      *) fail "usage: install.sh [--prefix FOLDER] [--from ADDRESS|FOLDER]" 2 ;;
    esac
    shift
  done
  prefix=${prefix:-$HOME/.local}
  from=${from:-$(dirname "$0")}

  archive=$name-$version-$(platform).tar.gz
  expected=$(printf '%s\n' "$checksums" | awk -v file="$archive" '$2 == file { print $1 }')
  [ -n "$expected" ] || fail "$name $version was not built for $(platform)"

  # Not in /tmp, where programs may be forbidden to run.
  mkdir -p "$prefix/lib"
  work=$(mktemp -d "$prefix/lib/.$name.XXXXXX")
  trap 'rm -rf "$work"' EXIT
  trap 'exit 1' HUP INT TERM

  fetch "${from%/}/$archive" "$work/archive" || fail "cannot get ${from%/}/$archive; say where it is with --from"
  [ "$(sha256 <"$work/archive")" = "$expected" ] ||
    fail "$archive does not match its checksum, so nothing was installed; fetch this script and the archive again"
  tar -xzf - -C "$work" <"$work/archive"
  "$work/$name-$version/bin/$name" update --install "$prefix" </dev/null
}

# Last, so that a script that was cut short does nothing.
main "$@"
