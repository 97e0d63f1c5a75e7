#!/usr/bin/env bash
# Usage: fuzz/run.sh [SECONDS] [TARGET...]
# Runs each target, or all, for that long (60 s), one to a processor. It installs what it needs, given Rust.
set -euo pipefail
cd "$(dirname "$0")/.."
. .ci/tools.sh

# Each target, with the sources from which its dictionary is taken.
declare -A sources=(
  [frames]="plugins/providers/bedrock/src/frames.rs"
  [front_matter]="plugins/extensions/platform/src/front_matter.rs"
  [import]="host/store/src/session/goose host/store/src/session/transcripts"
  [manifest]="sdk/schema/manifest.schema.json"
  [masks]="host/config/src/secrets"
  [patch]="plugins/extensions/developer/src/patch/parse.rs"
  [recipe]="host/automation/src/recipe"
  [rescue]="plugins/middleware/harness/src/rescue"
  [rules]="host/gate/src/commands.rs host/gate/src/shell/aliases.rs"
  [screen]="plugins/extensions/developer/src/shell/screen.rs"
  [shell]="host/gate/src/shell/syntax.rs host/gate/src/shell/words.rs host/gate/src/shell/wrappers.rs"
  [streams]="sdk/src/completions plugins/providers/*/src/reply.rs plugins/providers/openai/src/responses"
  [tickets]="host/base/src/tickets.rs"
  [windows]="host/gate/src/shell"
  [yaml]="host/base/src/files"
)
seconds=${1:-60}
targets=("${@:2}")
((${#targets[@]} > 0)) || targets=("${!sources[@]}")
out=$PWD/target/fuzz
programs=$out/$(rustc --print host-tuple)/debug

# With no sanitizer, libFuzzer does not see which texts are compared. So it gets each word in quotes in the sources.
dictionary() {
  cat fuzz/signs.dict
  # shellcheck disable=SC2086 # They are several, and patterns.
  LC_ALL=C grep -rhoE '"[^"\\]+"' ${sources[$1]} | tr -d '"' | tr ' ' '\n' | grep -E '^.{2,30}$' | sort -u |
    perl -lpe 's/[^ -~]/sprintf "\\x%02x", ord $&/ge; $_ = qq("$_")'
}

fuzz() {
  local target=$1 log=$out/$1.log length=1024 scratch
  # The oracle is slow, and a line on which parsers disagree is short.
  [[ $target != shell ]] || length=96
  mkdir -p "fuzz/corpus/$target" "fuzz/artifacts/$target"
  dictionary "$target" >"$out/$target.dict"
  local corpora=("fuzz/corpus/$target")
  [[ ! -d fuzz/seeds/$target ]] || corpora+=("fuzz/seeds/$target")
  # Some targets write files for each input, which is quicker in memory.
  scratch=$(mktemp -d -p /dev/shm 2>/dev/null || mktemp -d)
  if HOME=$scratch TMPDIR=$scratch "$programs/$target" -max_total_time="$seconds" -max_len=$length -timeout=20 \
    -dict="$out/$target.dict" -artifact_prefix="fuzz/artifacts/$target/" "${corpora[@]}" >"$log" 2>&1; then
    echo "$target: $(grep -E '^#[0-9]+.DONE' "$log")"
  else
    echo "$target: FAILED, see $log" | tee -a "$out/failures"
  fi
  rm -r "$scratch"
}

need c++:build-essential perl
export PATH=$out/tools/bin:$PATH
[[ -x $out/tools/bin/cargo-fuzz ]] || cargo install cargo-fuzz@0.13.2 --locked --debug --root "$out/tools"
for target in "${targets[@]}"; do
  # The parsers are safe Rust, so they need no sanitizer, and without one stable Rust will do.
  cargo fuzz build --dev --sanitizer none --strip-dead-code --target-dir "$out" "$target"
done

rm -f "$out/failures"
for target in "${targets[@]}"; do
  while (($(jobs -pr | wc -l) >= $(getconf _NPROCESSORS_ONLN))); do wait -n; done
  fuzz "$target" &
done
wait
[[ ! -e $out/failures ]]
