# Sets Wine up in target/cross/wine, with stand-ins for Git for Windows and the other programs that the tests start.
# Read it with `.`, from the top of the repository.
# shellcheck shell=bash

wine_folder=$PWD/target/cross/wine
export WINEPREFIX=$wine_folder/prefix WINEDEBUG=-all LANG=C.UTF-8
# With these off, Wine offers no downloads, adds nothing to the user's menus, and shows no dialog after a crash.
export WINEDLLOVERRIDES="mscoree,mshtml=;winemenubuilder.exe,winedbg.exe=d"
export WINEPATH="Z:$wine_folder/Git/cmd;Z:$wine_folder/Git/usr/bin;Z:/usr/local/bin;Z:/usr/bin"
WINEPATH=${WINEPATH//\//\\}

# Has NAME.exe, in a folder of the stand-in Git, run a Linux program.
bridge() {
  local link=$wine_folder/Git/$1
  mkdir -p "${link%/*}"
  ln -sf "$2" "$link"
  ln -f "$wine_folder/bridge.exe" "$link.exe"
}

if [[ ! $wine_folder/ready -nt tests/wine/bridge.c || ! $wine_folder/ready -nt tests/wine/prepare.sh ]]; then
  mkdir -p "$wine_folder"
  # Wine links its Documents and Desktop to HOME.
  [[ -d $WINEPREFIX ]] || HOME=$wine_folder wineboot --init &>"$wine_folder/log"
  x86_64-w64-mingw32-gcc -O -shared -o "$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll" tests/wine/random.c
  x86_64-w64-mingw32-gcc -O -Wall -municode -s -o "$wine_folder/bridge.exe" tests/wine/bridge.c
  bridge cmd/git "$(command -v git)"
  for program in bash sh; do bridge "bin/$program" /bin/bash && bridge "usr/bin/$program" /bin/bash; done
  for program in cat cp diff echo env false grep install ls minisign node openssl printf rm sed shasum sleep tar touch true zcat; do
    if found=$(type -P "$program"); then bridge "usr/bin/$program" "$found"; fi
  done
  bridge usr/bin/python3 /usr/bin/python3
  bridge usr/bin/mingw-cc "$(command -v x86_64-w64-mingw32-gcc)"
  for program in cargo rustc; do bridge "usr/bin/$program" "$(rustc --print sysroot)/bin/$program"; done
  touch "$wine_folder/ready"
fi
