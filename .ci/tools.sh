# What the scripts in this folder share. They read it from the top of the repository.
# shellcheck shell=bash

step() { printf '\n== %s (%d s)\n' "$1" "$SECONDS"; }

get() {
  local as_root=()
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "$@"
}

# Each argument is a program and, after a colon, its package if that has another name.
need() {
  local pair missing=()
  for pair; do
    command -v "${pair%:*}" >/dev/null || missing+=("${pair#*:}")
  done
  ((${#missing[@]} == 0)) || get "${missing[@]}"
}

# Unpacks packages from conda-forge into target/cross/NAME, unless that is done.
unpack() {
  local folder=$PWD/target/cross/$1
  [[ -d $folder/conda-meta ]] || micromamba create --quiet --yes -p "$folder" -c conda-forge "${@:2}"
}

# Has cargo find Rust's standard library for a target. It is built from source, which takes no download from rustup.
use_target() {
  local target=$1 version sysroot=$PWD/target/cross/sysroot
  local libraries=$sysroot/lib/rustlib/$target/lib built=$PWD/target/cross/std
  version=$(rustc --version | cut -d' ' -f2)
  local flags=--sysroot=$sysroot
  if [[ $target == *-windows-gnu ]]; then
    # Rust's own linker is faster than mingw's. Wine maps a file whose parts start on pages, and has to copy any other.
    flags+=" -Clink-arg=-fuse-ld=lld -Clink-arg=-B$(rustc --print target-libdir)/../bin/gcc-ld"
    flags+=" -Clink-arg=-Wl,--file-alignment=4096 -Cstrip=symbols"
  fi
  export "CARGO_TARGET_$(tr 'a-z-' 'A-Z_' <<<"$target")_RUSTFLAGS=$flags"
  [[ -f $libraries/$version ]] && return

  # The library imports from DLLs by name, for which rustc calls this even when it links nothing.
  [[ $target != *-windows-gnu ]] || need x86_64-w64-mingw32-dlltool:binutils-mingw-w64-x86-64
  unpack "rust-src-$version" --no-deps "rust-src=$version"
  local source=$PWD/target/cross/rust-src-$version/lib/rustlib/src/rust/library
  rm -rf "$libraries" "${built:?}/$target"
  mkdir -p "$libraries"
  # The library is also a shared one, which nothing here needs and which takes the target's linker.
  sed -i 's/^crate-type = .*/crate-type = ["rlib"]/' "$source/std/Cargo.toml"
  RUSTC_BOOTSTRAP=1 RUSTFLAGS="-Zforce-unstable-if-unmarked --cap-lints=allow" CARGO_PROFILE_RELEASE_OPT_LEVEL=1 \
    cargo build --quiet --release --target "$target" --target-dir "$built" \
    --manifest-path "$source/sysroot/Cargo.toml" --features backtrace,panic-unwind
  cp "$built/$target"/release/deps/*.rlib "$libraries"
  if [[ $target == *-windows-gnu ]]; then
    for part in rsbegin rsend; do
      RUSTC_BOOTSTRAP=1 rustc --cap-lints=allow --target "$target" --emit=obj -o "$libraries/$part.o" \
        "$source/rtstartup/$part.rs"
    done
  fi
  touch "$libraries/$version"
}

# Runs clippy for a system whose C compiler and headers are not here. It links nothing, so no C needs compiling.
lint_for() {
  local target=$1
  use_target "$target"
  env "CC_${target//-/_}=$PWD/.ci/no-compiler" "AR_${target//-/_}=$PWD/.ci/no-compiler" \
    cargo clippy --locked --target "$target" "${@:2}" -- -D warnings
}
