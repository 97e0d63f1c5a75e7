#!/usr/bin/env python3
"""Measures a checkpoint of an unchanged tree of 50,000 files, beside `git status` on the same tree.

bench/rewind.py target/release/brant
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

from plugins import Home, succeed

FOLDERS, FILES, STEPS, RUNS = 1000, 50, 10, 5
# One before a step's calls, and one after.
CHECKPOINTS = 2


def steps(home: Home, tree: Path, *flags: str) -> list[float]:
    """The time of each step of a run, in which the model calls a command that does nothing."""
    command = [str(home.binary), "run", "--quiet", "-t", "go", *flags]
    process = subprocess.Popen(
        command, cwd=tree, env=home.environment, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL
    )
    function = {"name": "shell", "arguments": json.dumps({"command": "true"})}
    moments = [
        home.answer({"tool_calls": [{"index": 0, "id": f"call_{n}", "function": function}]}) for n in range(STEPS)
    ]
    moments.append(home.answer({"content": "done"}))
    succeed(process)
    return [after[0] - before[2] for before, after in pairwise(moments)]


def git(home: Home, tree: Path, *args: str) -> float:
    began = time.perf_counter()
    subprocess.run(["git", *args], cwd=tree, env=home.environment, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - began


def measure(home: Home, tree: Path) -> None:
    for number in range(FOLDERS):
        folder = tree / f"part{number // 25}" / f"module{number}"
        folder.mkdir(parents=True)
        for index in range(FILES):
            (folder / f"file{index}.txt").write_text(f"{number} {index}\n" * 20)
    # Both read a file again while its time stamp is too young to trust.
    time.sleep(3)
    git(home, tree, "init", "--quiet")
    git(home, tree, "add", ".")
    git(
        home,
        tree,
        "-c",
        "user.name=bench",
        "-c",
        "user.email=bench@example.com",
        "-c",
        "gc.auto=0",
        "commit",
        "-qm",
        "all",
    )
    print(f"the first checkpoint ever, which copies every file: {steps(home, tree, '--rewind')[0]:.1f} s")
    rounds = [(git(home, tree, "status"), steps(home, tree), steps(home, tree, "--rewind")) for _ in range(RUNS)]
    status = statistics.median(took for took, _, _ in rounds)
    later = (
        statistics.median(statistics.median(on[1:]) - statistics.median(off[1:]) for _, off, on in rounds) / CHECKPOINTS
    )
    first = statistics.median(on[0] - off[0] for _, off, on in rounds) - later
    print(f"git status: {status * 1e3:.0f} ms")
    print(f"a checkpoint: {later * 1e3:.0f} ms, {later / status:.2f} times that")
    print(f"a session's first: {first * 1e3:.0f} ms, {first / status:.2f} times that")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        measure(Home(Path(sys.argv[1]).resolve(), Path(scratch) / "home"), Path(scratch) / "tree")
