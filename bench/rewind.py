"""A checkpoint of an unchanged tree of 50,000 files, beside `git status` on the same tree."""

import time
from pathlib import Path
from statistics import median

from harness import Home

FOLDERS, FILES, STEPS = 1000, 50, 10
# One before a step's calls, and one after.
CHECKPOINTS = 2


def steps(home: Home, *flags: str) -> list[float]:
    """The time of each step of a run, in which the model calls an empty script. Only a scan shows that it did nothing."""
    return home.run([[("shell", {"command": "sh /dev/null"})]] * STEPS, ["--quiet", *flags]).turns


def project(binary: Path, folder: Path) -> Home:
    home = Home(binary, folder / "tree")
    (folder / "home").mkdir()
    home.environment["HOME"] = str(folder / "home")
    for number in range(FOLDERS):
        for index in range(FILES):
            home.write(f"part{number // 25}/module{number}/file{index}.txt", f"{number} {index}\n" * 20)
    # Both read a file again while its time stamp is too young to trust.
    time.sleep(3)
    home.command("git", "init", "--quiet")
    home.command("git", "add", ".")
    settings = ["-c", "user.name=bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0"]
    home.command("git", *settings, "commit", "--quiet", "--message", "all")
    return home


def measure(binary: Path, folder: Path, runs: int) -> None:
    home = project(binary, folder)
    print(f"the first checkpoint ever, which copies every file: {steps(home, '--rewind')[0]:.1f} s")
    rounds = [(home.command("git", "status")[0], steps(home), steps(home, "--rewind")) for _ in range(runs)]
    status = median(took for took, _, _ in rounds)
    later = median(median(on[1:]) - median(off[1:]) for _, off, on in rounds) / CHECKPOINTS
    first = median(on[0] - off[0] for _, off, on in rounds) - later
    print(f"git status: {status * 1e3:.0f} ms")
    print(f"a checkpoint: {later * 1e3:.0f} ms, {later / status:.2f} times that")
    print(f"a session's first: {first * 1e3:.0f} ms, {first / status:.2f} times that")
