"""What the sandbox adds to a tool call and to the start of a run."""

import statistics
import uuid
from collections.abc import Callable
from functools import partial
from pathlib import Path

from harness import UNSTORED, Home, compare

CALLS = 200
# Each tool's arguments, and what its result holds if it did its work.
TOOLS: dict[str, tuple[Callable[[], dict[str, str]], str]] = {
    "shell": (lambda: {"command": "echo $((6 * 7))th"}, "42th"),
    "read": (lambda: {"path": "notes.txt"}, "a line of notes"),
    "write": (lambda: {"path": f"out/{uuid.uuid4().hex}.txt", "content": "text"}, "Created "),
}


def project(binary: Path, folder: Path, level: str) -> Home:
    """A repository to work in, beside a home with credentials to hide."""
    for name in ["home/.ssh", "home/.aws", "tmp"]:
        (folder / name).mkdir(parents=True)
    home = Home(binary, folder / "work")
    home.environment |= {"HOME": str(folder / "home"), "TMPDIR": str(folder / "tmp"), "BRANT_SANDBOX": level}
    # The same call is made in turn after turn, which would count as a loop.
    home.environment["BRANT_DISABLED_MIDDLEWARE"] = "loops"
    home.command("git", "init", "--quiet")
    home.write("notes.txt", "a line of notes\n")
    return home


def per_call(tool: str, home: Home) -> float:
    """Each call has a turn of its own, so that none overlap."""
    arguments, proof = TOOLS[tool]
    run = home.run([[(tool, arguments())] for _ in range(CALLS)], UNSTORED)
    run.require(proof, CALLS)
    if (b"run in a sandbox" in run.last_request) == (home.environment["BRANT_SANDBOX"] == "off"):
        raise SystemExit(f"the calls of {tool} did not run where they should")
    return statistics.mean(run.turns)


def measure(binary: Path, folder: Path, runs: int) -> None:
    off, on = (project(binary, folder / level, level) for level in ["off", "workspace"])
    for tool in TOOLS:
        compare(f"the sandbox, for a call of {tool}", partial(per_call, tool), off, on, runs)
    compare("the sandbox, at launch", lambda home: home.run((), UNSTORED).launch, off, on, runs)
