"""What a long session costs beside a short one: resuming it, exporting and importing it, and sending its pictures."""

import json
import os
import sqlite3
import statistics
import struct
import subprocess
import time
import zlib
from contextlib import closing, suppress
from pathlib import Path

from agent import peak_memory, warm_home
from harness import Call, Home, median_ms

LENGTHS = [200, 20_000]
TURNS_PER_SUMMARY = 100
# It makes a file of 1 MB.
PICTURE_SIDE = 577


def stored(binary: Path, folder: Path, turns: int) -> Home:
    """A home with the session `long`: one turn with a call is stored for real, and its rows are copied."""
    home = Home(binary, folder / str(turns))
    home.run([[("shell", {"command": "seq 520"})]], ["--name", "long"])
    with closing(sqlite3.connect(home.folder / ".local/share/brant/sessions/sessions.db")) as db, db:
        rows = db.execute("SELECT session, data FROM entries ORDER BY number").fetchall()
        session, prompt = rows[0]
        summary = json.dumps(json.loads(prompt) | {"meta": {"audience": "model", "restarts_context": True}})
        for turn in range(1, turns):
            entries = [summary] * (turn % TURNS_PER_SUMMARY == 0) + [data for _, data in rows]
            copies = [entry.replace('"msg_', f'"msg_{turn}_').replace('"call_', f'"call_{turn}_') for entry in entries]
            db.executemany("INSERT INTO entries VALUES (NULL, ?, ?)", [(session, entry) for entry in copies])
    return home


def watched(home: Home, *args: str) -> tuple[float, float]:
    """Runs a subcommand, and gives its time and peak memory."""
    began, peak = time.perf_counter(), 0.0
    process = subprocess.Popen([home.binary, *args], cwd=home.folder, env=home.environment, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        # A process that has just ended has no such figure.
        with suppress(KeyError, OSError):
            peak = max(peak, peak_memory(process.pid))
        time.sleep(0.002)
    if process.returncode != 0:
        raise SystemExit(f"{args} failed")
    return time.perf_counter() - began, peak


def resumed(home: Home) -> tuple[float, float]:
    """From launch to exit, and the peak memory."""
    peaks: list[float] = []
    began = time.perf_counter()
    run = home.run((), ["--resume"], lambda pid: peaks.append(peak_memory(pid)))
    took = time.perf_counter() - began
    run.require("520", TURNS_PER_SUMMARY)
    return took, peaks[0]


def resume(binary: Path, folder: Path, runs: int) -> None:
    for turns in LENGTHS:
        home = stored(binary, folder, turns)
        # The copied rows lack the bookmark and the index of words that a session gets as it grows.
        took, peak = resumed(home)
        print(f"{turns:,} turns, the first time, which reads and indexes all: {took * 1e3:.0f} ms, {peak:.1f} MB")
        times, peaks = zip(*(resumed(home) for _ in range(runs)), strict=True)
        print(f"resuming {turns:,} turns: {median_ms(times):.1f} ms, {statistics.median(peaks):.1f} MB", flush=True)


def export(binary: Path, folder: Path, runs: int) -> None:
    for turns in LENGTHS:
        home = stored(binary, folder, turns)
        name = ["--name", "long", "--output"]
        formats = ["json", "yaml", "markdown", "atif"]
        jobs = [(f"export as {it}", it, ["export", "--format", it, *name, it]) for it in formats]
        jobs.append(("diagnostics", "report", ["diagnostics", *name, "report"]))
        jobs += [(f"import of {it}", it, ["import", it]) for it in ["json", "yaml"]]
        for title, file, args in jobs:
            times, peaks = zip(*(watched(home, "session", *args) for _ in range(runs)), strict=True)
            size = (home.folder / file).stat().st_size / 1e6
            took, peak = statistics.median(times), statistics.median(peaks)
            print(f"{turns:,} turns, {title} ({size:.0f} MB): {took:.2f} s, {peak:.1f} MB", flush=True)


def picture() -> bytes:
    """A PNG of noise."""

    def chunk(kind: bytes, data: bytes) -> bytes:
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    rows = b"".join(b"\0" + os.urandom(3 * PICTURE_SIDE) for _ in range(PICTURE_SIDE))
    head = chunk(b"IHDR", struct.pack(">II5B", PICTURE_SIDE, PICTURE_SIDE, 8, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + head + chunk(b"IDAT", zlib.compress(rows, 0)) + chunk(b"IEND", b"")


def with_pictures(home: Home, count: int) -> tuple[float, float, float, float]:
    """The time, and in MB the peak memory, the largest request and all requests."""
    replies: list[list[Call]] = [[("read_image", {"source": f"{n}.png"})] for n in range(count)]
    peaks: list[float] = []
    began = time.perf_counter()
    run = home.run(replies, (), lambda pid: peaks.append(peak_memory(pid)))
    took = time.perf_counter() - began
    if run.last_request.count(b"data:image/png") + run.last_request.count(b"[Old picture") != count:
        raise SystemExit(f"expected {count} pictures; the last result is {run.results()[-1:]}")
    return took, peaks[0], max(run.request_bytes) / 1e6, sum(run.request_bytes) / 1e6


def pictures(binary: Path, folder: Path, runs: int) -> None:
    home = warm_home(binary, folder)
    for n in range(50):
        (home.folder / f"{n}.png").write_bytes(picture())
    base = with_pictures(home, 0)[1]
    print(f"no picture: {base:.1f} MB")
    for count, disabled in [(5, ""), (50, ""), (50, "trim")]:
        home.write(".config/brant/config.yaml", f"disabled_middleware: [{disabled}]")
        samples = [with_pictures(home, count) for _ in range(runs)]
        took, peak, largest, sent = (statistics.median(figures) for figures in zip(*samples, strict=True))
        title = f"{count} pictures without `{disabled}`" if disabled else f"{count} pictures"
        ratio = f"adds {(peak - base) / largest:.1f} times the largest request ({largest:.0f} MB)"
        print(f"{title}: {took:.1f} s, {sent:.0f} MB sent; {peak:.1f} MB, which {ratio}", flush=True)
