"""What five middleware plugins add to turn 200, if each is called at every step of a turn."""

import statistics
import subprocess
from collections.abc import Sequence
from pathlib import Path

from harness import Call, Home, compare
from installed import REPOSITORY, install

PLUGINS = 5
TURNS = 200
# The figure is the median of so many turns before the last.
WINDOW = 40


def build() -> bytes:
    """`onlooker`, built where and as the bundled plugins are."""
    target = REPOSITORY / "target" / "plugins"
    command = ["cargo", "build", "--quiet", "--release", "--package", "brant-bench-onlooker"]
    command += ["--target-dir", str(target), "--config", 'profile.release.opt-level="s"']
    subprocess.run(command, cwd=REPOSITORY, check=True)
    return (target / "release" / "libbrant_bench_onlooker.so").read_bytes()


def measure(binary: Path, folder: Path, runs: int) -> None:
    bare = Home(binary, folder / "bare")
    replies: list[Sequence[Call]] = [[("shell", {"command": f"echo {n} $((6 * 7))th"})] for n in range(TURNS)]

    def turn_200(home: Home) -> float:
        run = home.run(replies)
        run.require("42th", TURNS)
        if home is not bare and run.results()[-1].count("seen") != PLUGINS:
            raise SystemExit(f"not every plugin was called at every step: {run.results()[-1]}")
        return statistics.median(run.turns[-WINDOW:])

    template = build()
    for placement, flags in [("in process", ["--trust"]), ("isolated", [])]:
        home = Home(binary, folder / placement)
        for number in range(PLUGINS):
            library = folder / "onlooker.so"
            library.write_bytes(template.replace(b"onlooker-0", b"onlooker-%d" % number))
            install(home, library, *flags)
        compare(f"{PLUGINS} middleware plugins {placement}, at turn {TURNS}", turn_200, bare, home, runs)
