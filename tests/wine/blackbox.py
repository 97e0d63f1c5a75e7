#!/usr/bin/env python3
"""Runs the black-box tests under Wine, each in a process of its own, so that one that hangs costs only itself.

Usage: blackbox.py BLACKBOX.exe [FILTER...], after `. tests/wine/prepare.sh`. Each failure's output is kept in
target/cross/wine/failures. The tests that `failing.txt` lists count as failed, and are run only if a filter names
them: most would only wait. It fails if another test fails, or if too few of them all pass.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent
REPOSITORY = HERE.parent.parent
FAILURES = REPOSITORY / "target/cross/wine/failures"
LEAST_PASSING = 0.8
SECONDS_FOR_A_TEST = 180


def known_to_fail() -> tuple[str, ...]:
    """The tests, and the modules, that the list names."""
    lines = (HERE / "failing.txt").read_text().splitlines()
    return tuple(line for line in lines if line and not line.startswith("#"))


def names(tests: str, *arguments: str) -> set[str]:
    listing = subprocess.run(["wine", tests, "--list", *arguments], capture_output=True, text=True, check=True)
    return {line.removesuffix(": test") for line in listing.stdout.splitlines() if line.endswith(": test")}


def passes(tests: str, name: str) -> bool:
    log = FAILURES / f"{name.replace('::', '.')}.log"
    # Wine takes a link of Linux's for a folder, and would remove what it leads to. So this script cleans up.
    with log.open("wb") as output, tempfile.TemporaryDirectory(prefix="wine-", ignore_cleanup_errors=True) as scratch:
        command = ["timeout", "--signal=KILL", str(SECONDS_FOR_A_TEST), "wine", tests, "--exact", name, "--nocapture"]
        ended = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            cwd=REPOSITORY / "host",
            # Wine takes TEMP from its registry, so the test is told its folder in another way.
            env={**os.environ, "TEST_TEMP": f"Z:{scratch}"},
            check=False,
        )
    has_passed = ended.returncode == 0 and b"1 passed" in log.read_bytes()
    if has_passed:
        log.unlink()
    print("ok    " if has_passed else "FAILED", name, flush=True)
    return has_passed


def main() -> int:
    tests, *filters = sys.argv[1:]
    chosen = sorted(names(tests, *filters) - names(tests, "--ignored"))
    FAILURES.mkdir(exist_ok=True)
    shutil.rmtree(Path(tests).parents[2] / "tmp/plugins", ignore_errors=True)
    os.environ.update(TEST_KEEPS_PLUGINS="1", TEST_PATIENCE="30", TEST_CC="mingw-cc", CARGO="cargo")
    os.environ.update(CARGO_BUILD_TARGET="x86_64-pc-windows-gnu", RUST_BACKTRACE="0")
    tried = [name for name in chosen if filters or not name.startswith(known_to_fail())]
    # Much of a test's time is spent waiting for Wine's server.
    with ThreadPoolExecutor((os.cpu_count() or 1) + 1) as pool:
        results = list(pool.map(lambda name: passes(tests, name), tried))

    passed = {name for name, has_passed in zip(tried, results, strict=True) if has_passed}
    failed = [name for name in chosen if name not in passed]
    unexpected = [name for name in failed if not name.startswith(known_to_fail())]
    share = 1 - len(failed) / len(chosen)
    print(f"\n{len(chosen) - len(failed)} of {len(chosen)} passed ({share:.1%}); {len(unexpected)} failed unexpectedly")
    print("\n".join(unexpected))
    return 1 if unexpected or (not filters and share < LEAST_PASSING) else 0


if __name__ == "__main__":
    sys.exit(main())
