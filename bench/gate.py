"""What rules add to a tool call, alone and with the sandbox.

The same calls run under `auto` with no rules, where the gate reads nothing of a call, and under `approve` with 100.
"""

import json
from functools import partial
from pathlib import Path

from harness import UNSTORED, Call, Home, compare
from sandbox import project

CALLS = 200
# Only the shell's own commands, as starting programs would add noise to both sides.
LINE = 'cd src && test -f lib.rs && echo "it is $PWD" > out.log; true || cargo test -p a 2>&1 | tail -5; echo judged'
CASES: list[Call] = [("shell", {"command": LINE}), ("read", {"path": "src/lib.rs"})]


def rules() -> dict[str, list[str]]:
    """Those that the calls need come last."""
    needed = [f"shell({start} *)" for start in ["cd", "test", "echo", "true", "cargo test", "tail"]]
    needed += ["write(**/*.log)", "read(src/**)"]
    allowed = [f"shell(tool{n} build *)" for n in range(42)] + [f"read(docs{n}/**)" for n in range(10)]
    denied = [f"shell(tool{n} push*)" for n in range(34)]
    denied += ["read(.env)", "read(*.pem)", "read(~/.ssh)", "write(.git/**)", "write(keys/**)", "write(*.lock)"]
    return {"always_allow": allowed + needed, "never_allow": denied}


def per_call(call: Call, home: Home) -> float:
    run = home.run([[call] * CALLS], UNSTORED)
    run.require("judged", CALLS)
    return run.turns[0] / CALLS


def measure(binary: Path, folder: Path, runs: int) -> None:
    levels = {"free": "off", "ruled": "off", "both": "workspace"}
    free, ruled, both = (project(binary, folder / name, level) for name, level in levels.items())
    for home in [free, ruled, both]:
        home.write("src/lib.rs", "// judged\n")
    for home in [ruled, both]:
        home.environment["BRANT_MODE"] = "approve"
        home.write("../home/.config/brant/permission.yaml", json.dumps({"user": rules()}))
    for name, home in [("100 rules", ruled), ("100 rules and the sandbox", both)]:
        for call in CASES:
            compare(f"{name}, for a call of {call[0]}", partial(per_call, call), free, home, runs)
