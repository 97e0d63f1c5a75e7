#!/usr/bin/env python3
"""Measures what rules add to a tool call, through a binary that has the openai and developer plugins.

bench/gate.py target/release/brant

The same calls run under `auto` with no rules, where the gate reads nothing of a call, and under `approve` with 100.
"""

import json
import tempfile
from functools import partial
from pathlib import Path

from plugins import Home, command_line, compare, succeed

CALLS = 200
# Only the shell's own commands, as starting programs would add noise to both sides.
LINE = 'cd src && test -f lib.rs && echo "it is $PWD" > out.log; true || cargo test -p a 2>&1 | tail -5; echo judged'
CASES = [("shell", {"command": LINE}), ("read", {"path": "src/lib.rs"})]


def rules() -> dict[str, list[str]]:
    """Those that the calls need come last."""
    needed = [f"shell({start} *)" for start in ["cd", "test", "echo", "true", "cargo test", "tail"]]
    needed += ["write(**/*.log)", "read(src/**)"]
    allowed = [f"shell(tool{n} build *)" for n in range(42)] + [f"read(docs{n}/**)" for n in range(10)]
    denied = [f"shell(tool{n} push*)" for n in range(34)]
    denied += ["read(.env)", "read(*.pem)", "read(~/.ssh)", "write(.git/**)", "write(keys/**)", "write(*.lock)"]
    return {"always_allow": allowed + needed, "never_allow": denied}


def per_call(tool: str, arguments: dict[str, str], home: Home) -> float:
    process = home.start("run", "--quiet", "--no-session", "-t", "go")
    function = {"name": tool, "arguments": json.dumps(arguments)}
    _, _, left = home.answer({"tool_calls": [{"index": n, "id": f"c{n}", "function": function} for n in range(CALLS)]})
    came, body, _ = home.answer({"content": "done"})
    succeed(process)
    results = [message for message in json.loads(body)["messages"] if message["role"] == "tool"]
    if sum("judged" in result["content"] for result in results) != CALLS:
        raise SystemExit(f"not every call to {tool} ran")
    return (came - left) / CALLS


def main() -> None:
    binary, runs = command_line(__doc__, 9)
    with tempfile.TemporaryDirectory() as folder:
        free, ruled = (Home(binary, Path(folder) / name) for name in ["free", "ruled"])
        for home in [free, ruled]:
            (home.folder / "src").mkdir()
            (home.folder / "src/lib.rs").write_text("// judged\n")
        ruled.environment["BRANT_MODE"] = "approve"
        (ruled.folder / ".config/brant").mkdir(parents=True)
        (ruled.folder / ".config/brant/permission.yaml").write_text(json.dumps({"user": rules()}))
        for tool, arguments in CASES:
            without, with_them = compare(partial(per_call, tool, arguments), free, ruled, runs)
            print(f"{tool}: {without:.3f} ms a call, {with_them:.3f} ms with rules, {with_them - without:.3f} more")


if __name__ == "__main__":
    main()
