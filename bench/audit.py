"""What the audit trail adds to a tool call and to a launch, with a collector on loopback that takes everything."""

import json
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from gate import CALLS, CASES, per_call
from harness import UNSTORED, compare
from sandbox import project


class Collector(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["content-length"]))
        self.send_response(200)
        self.send_header("content-length", "0")
        self.end_headers()

    def log_message(self, format: str, *args: object) -> None:
        """Requests are not printed."""


def measure(binary: Path, folder: Path, runs: int) -> None:
    collector = ThreadingHTTPServer(("127.0.0.1", 0), Collector)
    threading.Thread(target=collector.serve_forever, daemon=True).start()
    plain, audited = (project(binary, folder / name, "off") for name in ["plain", "audited"])
    for home in [plain, audited]:
        home.write("src/lib.rs", "// judged\n")
    audited.environment["BRANT_AUDIT_ENDPOINT"] = f"http://127.0.0.1:{collector.server_port}"
    for call in CASES:
        compare(f"audit, for a call of {call[0]}", partial(per_call, call), plain, audited, runs)
    compare("audit, for a launch", lambda home: home.run(flags=UNSTORED).launch, plain, audited, runs)

    _, lines = audited.command(binary, "audit", "--format", "json")
    recorded = sum(json.loads(line)["event.name"] == "audit.tool_call" for line in lines.splitlines())
    if recorded < CALLS * len(CASES) * runs:
        raise SystemExit(f"only {recorded} calls were recorded")
    collector.shutdown()
