#!/bin/sh
# Runs the tests of the sandbox and of plugin isolation as if on older kernels, and without user namespaces.
# It takes x86-64 Linux with Landlock 6 or later and user namespaces. Arguments go to the tests, as --include-ignored.
#
# TEST_PROGRAM names the tests' executable, if it is built already. TEST_SYSTEMS is a list such as "1:refused 6:allowed":
# tests/src/sandbox/other_kernel.c says what those words mean.
set -eu
cd "$(dirname "$0")/.."

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cc -Wall -Werror tests/src/sandbox/other_kernel.c -o "$scratch/other-kernel"
if [ -z "${TEST_PROGRAM-}" ]; then
    cargo test --locked -p brant --test blackbox --no-run --message-format json-render-diagnostics > "$scratch/built"
    TEST_PROGRAM=$(sed -n 's|.*"executable":"\([^"]*/blackbox-[^"]*\)".*|\1|p' "$scratch/built")
fi
CARGO=${CARGO-$(rustup which cargo 2> /dev/null || command -v cargo)}
export CARGO

cd host
failed=
for system in ${TEST_SYSTEMS-own:refused own:useless 1:refused 3:refused 6:refused 1:allowed 3:allowed 6:allowed}; do
    echo "Landlock ${system%:*}, namespaces ${system#*:}"
    # Those that are skipped pose as other systems themselves, and a process can have only one tracer.
    TEST_SYSTEM=$system "$scratch/other-kernel" "${system%:*}" "${system#*:}" \
        "$TEST_PROGRAM" --quiet sandbox:: plugin::isolation:: --skip sandbox::kernels:: "$@" || failed="$failed $system"
done
if [ -n "$failed" ]; then
    echo "Failed on:$failed" >&2
    exit 1
fi
