#!/usr/bin/env python3
"""Counts the calls that a binary recovers when a model writes them as text.

bench/rescue.py ~/.cargo/bin/brant cases.jsonl

Each line of the file has a `name`, a `family`, the model's `text`, the `tools` (each a `name` and an `input_schema`) and
the `calls` that the text holds (each a `name` and `arguments`). A case counts if the tools get exactly those calls.
"""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from harness import UNSTORED, Home, reply

SERVE = "--serve"


def serve() -> None:
    """An MCP server with the tools in `tools.json`, which adds each call to `calls.jsonl`."""
    tools = [
        {"name": it["name"], "inputSchema": it["input_schema"]} for it in json.loads(Path("tools.json").read_text())
    ]
    about = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "", "version": ""}}
    results = {"initialize": about, "tools/list": {"tools": tools}, "tools/call": {"content": []}}
    for request in map(json.loads, sys.stdin):
        if request["method"] == "tools/call":
            with open("calls.jsonl", "a") as calls:
                print(json.dumps({key: request["params"].get(key, {}) for key in ("name", "arguments")}), file=calls)
        if "id" in request:
            unknown = {"error": {"code": -32601, "message": "unknown"}}
            answer = {"result": results[request["method"]]} if request["method"] in results else unknown
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"]} | answer), flush=True)


def calls_made(home: Home, case: dict[str, Any]) -> list[Any]:
    home.write("tools.json", json.dumps(case["tools"]))
    home.write("calls.jsonl", "")
    server = f"{sys.executable} {Path(__file__).resolve()} {SERVE}"
    command = [str(home.binary), "run", "-t", "go", "--no-profile", "--with-extension", server, *UNSTORED]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        command, cwd=home.folder, env=home.environment, stdin=quiet, stdout=quiet, stderr=quiet
    ) as run:
        reply(home.take_request()[0], {"content": case["text"]}, "stop")
        home.server.settimeout(0.05)
        while run.poll() is None:
            try:
                reply(home.take_request()[0], {"content": "done"}, "stop")
            except TimeoutError:
                continue
        home.server.settimeout(None)
    return [json.loads(line) for line in (home.folder / "calls.jsonl").read_text().splitlines()]


def main() -> None:
    if len(sys.argv) != 3:
        raise SystemExit(__doc__)
    cases = [json.loads(line) for line in Path(sys.argv[2]).read_text().split("\n") if line]
    recovered: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        home = Home(Path(sys.argv[1]).resolve(), Path(folder) / "home")
        for case in cases:
            if (made := calls_made(home, case)) == case["calls"]:
                recovered[case["family"]] += 1
            else:
                print(f"missed {case['name']}: {made}", flush=True)
    for family, count in Counter(case["family"] for case in cases).items():
        print(f"{family}: {recovered[family]} of {count}")
    print(f"all: {recovered.total()} of {len(cases)}")


if __name__ == "__main__":
    if sys.argv[1:] == [SERVE]:
        serve()
    else:
        main()
