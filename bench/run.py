#!/usr/bin/env python3
"""Runs the benchmarks for a binary that has the plugins of a default session. Needs Linux, `cc`, `git` and `minisign`.

bench/run.py ~/.cargo/bin/brant
bench/run.py ~/.cargo/bin/brant gate sandbox --runs 3
"""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

import agent
import audit
import backlog
import chat_search
import gate
import index
import installed
import live_policy
import long_session
import middleware
import rewind
import sandbox
import serve
import sessions
import terminal

# Each takes the binary, an empty folder and a number of runs, of which the usual one stands beside it.
BENCHMARKS: dict[str, tuple[Callable[[Path, Path, int], None], int]] = {
    "size": (agent.size, 1),
    "launch": (agent.launch, 50),
    "turns": (agent.turns, 3),
    "flood": (agent.flood, 3),
    "jobs": (backlog.jobs, 3),
    "notes": (backlog.notes, 3),
    "plugins": (installed.startup, 100),
    "index": (index.measure, 9),
    "isolation": (installed.isolation, 15),
    "middleware": (middleware.measure, 30),
    "gate": (gate.measure, 9),
    "audit": (audit.measure, 9),
    "policy": (live_policy.measure, 100),
    "sandbox": (sandbox.measure, 7),
    "rewind": (rewind.measure, 5),
    "sessions": (sessions.measure, 25),
    "resume": (long_session.resume, 9),
    "export": (long_session.export, 1),
    "pictures": (long_session.pictures, 3),
    "search": (chat_search.measure, 15),
    "serve": (serve.measure, 1),
    "terminal": (terminal.measure, 20),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("names", nargs="*", metavar="name", help=f"any of {', '.join(BENCHMARKS)}; by default all")
    parser.add_argument("--runs", type=int, help="in place of each benchmark's own number")
    args = parser.parse_args()
    if unknown := [name for name in args.names if name not in BENCHMARKS]:
        parser.error(f"there is no benchmark `{unknown[0]}`; choose from {', '.join(BENCHMARKS)}")
    if not args.binary.is_file():
        parser.error(f"{args.binary} is not a file")
    if args.runs is not None and args.runs < 1:
        parser.error("--runs must be at least 1")
    for name in args.names or BENCHMARKS:
        measure, runs = BENCHMARKS[name]
        print(f"# {name}", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            measure(args.binary.resolve(), Path(folder), args.runs or runs)


if __name__ == "__main__":
    main()
