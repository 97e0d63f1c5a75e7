#!/usr/bin/env python3
"""Measures what the sandbox adds to a tool call and to the start of a run. Needs git.

bench/sandbox.py target/release/brant
"""

import json
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from plugins import Home, command_line, compare, succeed, to_first_request

CALLS = 200
# Each tool's arguments, and what its result holds if it did its work.
TOOLS = {
    "shell": ({"command": "echo $((6 * 7))th"}, b"42th"),
    "read": ({"path": "notes.txt"}, b"a line of notes"),
    "write": ({"path": "out/{n}.txt", "content": "text"}, b"Created "),
}


def project(binary: Path, folder: Path, level: str) -> Home:
    """A repository to work in, beside a home with credentials to hide."""
    folder.mkdir()
    for name in ["home/.ssh", "home/.aws", "tmp"]:
        (folder / name).mkdir(parents=True)
    home = Home(binary, folder / "work")
    home.environment |= {"HOME": str(folder / "home"), "TMPDIR": str(folder / "tmp"), "BRANT_SANDBOX": level}
    subprocess.run(["git", "init", "--quiet"], cwd=home.folder, env=home.environment, check=True)
    (home.folder / "notes.txt").write_text("a line of notes\n")
    return home


def per_call(tool: str, home: Home) -> float:
    """Each call has a turn of its own, timed from the model's reply to its next request, so that none overlap."""
    arguments, proof = TOOLS[tool]
    process = home.start("run", "--quiet", "--no-session", "-t", "go")
    spent, left, body = 0.0, 0.0, b""
    for n in range(CALLS + 1):
        function = {"name": tool, "arguments": json.dumps(arguments).replace("{n}", f"{process.pid}-{n}")}
        call: dict[str, object] = {"tool_calls": [{"index": 0, "id": f"call_{n}", "function": function}]}
        came, body, now = home.answer(call if n < CALLS else {"content": "done"})
        spent, left = spent + (came - left if n else 0), now
    succeed(process)
    if body.count(proof) < CALLS or (b"run in a sandbox" in body) == (home.environment["BRANT_SANDBOX"] == "off"):
        raise SystemExit(f"not every call of {tool} did its work where it should")
    return spent / CALLS


def main() -> None:
    binary, runs = command_line(__doc__, 7)
    with tempfile.TemporaryDirectory() as folder:
        off, on = (project(binary, Path(folder, level), level) for level in ["off", "workspace"])
        measures: dict[str, Callable[[Home], float]] = {
            f"one call of {tool}": partial(per_call, tool) for tool in TOOLS
        }
        measures["launch to first request"] = to_first_request
        for name, measure in measures.items():
            without, within = compare(measure, off, on, runs)
            print(f"{name}: {without:.2f} ms outside, {within:.2f} ms in the sandbox; added {within - without:.2f} ms")


if __name__ == "__main__":
    main()
