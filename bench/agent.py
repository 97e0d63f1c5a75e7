"""The agent as it comes: its size, its launch, its memory, and what a turn costs as a stored session grows."""

import statistics
import time
from collections.abc import Sequence
from pathlib import Path

from harness import Call, Home, median_ms

TURNS = 2000
# A turn's figure is the median of this many, up to and including it.
WINDOW = 15
FLOOD_BYTES = 500_000_000


def size(binary: Path, _folder: Path, _runs: int) -> None:
    print(f"the executable: {binary.stat().st_size / 1e6:.1f} MB")
    if libraries := [file for file in binary.with_name("plugins").glob("*") if file.is_file()]:
        print(f"{len(libraries)} plugins beside it: {sum(file.stat().st_size for file in libraries) / 1e6:.1f} MB")


def peak_memory(pid: int) -> float:
    """In MB. The figure that `wait` gives would include what this script held when it forked."""
    fields = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return int(fields["VmHWM"].split()[0]) * 1024 / 1e6


def warm_home(binary: Path, folder: Path) -> Home:
    """One whose first run has made the database and filled the cache."""
    home = Home(binary, folder / "home")
    home.run()
    return home


def launch(binary: Path, folder: Path, runs: int) -> None:
    home = warm_home(binary, folder)
    peaks: list[float] = []
    answers = [home.run(before_last_reply=lambda pid: peaks.append(peak_memory(pid))) for _ in range(runs)]
    print(f"launch to first request: {median_ms(run.launch for run in answers):.1f} ms")
    print(f"peak memory by then: {statistics.median(peaks):.1f} MB")
    print(f"first request: {len(answers[0].last_request):,} bytes")


def turns(binary: Path, folder: Path, runs: int) -> None:
    home = warm_home(binary, folder)
    replies: list[Sequence[Call]] = [[("shell", {"command": f"echo {n} $((6 * 7))th"})] for n in range(TURNS)]
    sessions = [home.run(replies, ["--max-turns", str(TURNS + 1)]) for _ in range(runs)]
    for session in sessions:
        session.require("42th", TURNS)
    for turn in [20, 200, TURNS]:
        took = median_ms(statistics.median(session.turns[turn - WINDOW : turn]) for session in sessions)
        print(f"from a reply to the next request at turn {turn:,}, with an `echo`: {took:.1f} ms")
    print(f"`sh -c echo` alone: {median_ms(home.command('sh', '-c', 'echo')[0] for _ in range(50)):.1f} ms")


def flood(binary: Path, folder: Path, runs: int) -> None:
    home = warm_home(binary, folder)
    command = f"yes {'output ' * 14}| head -c {FLOOD_BYTES} && echo $((6 * 7))th"
    peaks: list[float] = []
    times = []
    for _ in range(runs):
        began = time.perf_counter()
        run = home.run([[("shell", {"command": command})]], (), lambda pid: peaks.append(peak_memory(pid)))
        times.append(time.perf_counter() - began)
        run.require("42th", 1)
    took, peak = statistics.median(times), statistics.median(peaks)
    print(f"{FLOOD_BYTES // 10**6} MB of a command's output: {took:.1f} s, with a peak memory of {peak:.1f} MB")
