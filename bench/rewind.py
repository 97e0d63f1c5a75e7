"""Checkpoints among 100,000 files: a file tool beside the same in an empty folder, and a command beside `git status`."""

import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median

from agent import peak_memory
from harness import Call, Home, Run, median_ms

FOLDERS, FILES, STEPS = 2000, 50, 10
# As in a conversation.
FLAGS = ("--quiet", "--rewind")
# Only a scan before it and one after show that this script did nothing.
UNKNOWN = "sh /dev/null; echo $((6 * 7))th"
# The gate knows that this one only reads.
READING = "echo $((6 * 7))th"


def project(binary: Path, folder: Path, folders: int) -> Home:
    home = Home(binary, folder / "tree")
    (folder / "home").mkdir()
    home.environment["HOME"] = str(folder / "home")
    for number in range(folders):
        for index in range(FILES):
            home.write(f"part{number // 25}/module{number}/file{index}.txt", f"{number} {index}\n" * 20)
    # Both read a file again while its time stamp is too young to trust.
    time.sleep(3)
    home.command("git", "init", "--quiet")
    home.command("git", "add", ".")
    settings = ["-c", "user.name=bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0"]
    home.command("git", *settings, "commit", "--quiet", "--allow-empty", "--message", "all")
    return home


def commands(home: Home, command: str, peaks: list[float]) -> Run:
    calls: list[Sequence[Call]] = [[("shell", {"command": command})]] * STEPS
    run = home.run(calls, FLAGS, lambda pid: peaks.append(peak_memory(pid)))
    run.require("42th", STEPS)
    return run


def writes(home: Home) -> Run:
    run = home.run([[("write", {"path": f"new{step}", "content": "new\n"})] for step in range(STEPS)], FLAGS)
    for step in range(STEPS):
        (home.folder / f"new{step}").unlink()
    return run


def beside_empty(name: str, pairs: Sequence[tuple[Run, Run]]) -> None:
    empty, full = (median_ms(turn for pair in pairs for turn in pair[side].turns[1:]) for side in (0, 1))
    print(f"{name}: {full:.1f} ms; in an empty folder {empty:.1f} ms")


def measure(binary: Path, folder: Path, runs: int) -> None:
    empty, full = project(binary, folder / "empty", 0), project(binary, folder / "full", FOLDERS)
    commands(empty, UNKNOWN, [])
    print(f"the first command ever, which copies every file: {commands(full, UNKNOWN, []).turns[0]:.1f} s")
    peaks: list[float] = []
    rounds = [(full.command("git", "status")[0], commands(full, UNKNOWN, peaks)) for _ in range(runs)]
    status = median_ms(took for took, _ in rounds)
    later = median_ms(turn for _, run in rounds for turn in run.turns[1:])
    first = median_ms(run.turns[0] for _, run in rounds)
    print(f"git status: {status:.0f} ms")
    print(f"a whole command, with both of its scans: {later:.0f} ms, {later / status:.2f} times that")
    print(f"a session's first: {first:.0f} ms, {first / status:.2f} times that")
    print(f"peak memory: {median(peaks):.1f} MB")
    readings = [(commands(empty, READING, []), commands(full, READING, [])) for _ in range(runs)]
    beside_empty("a command that only reads", readings)
    beside_empty("`write`", [(writes(empty), writes(full)) for _ in range(runs)])
