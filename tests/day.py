#!/usr/bin/env python3
"""A short working day with a build that cargo cannot test here: one for Wine, for qemu, or for an old glibc.

It edits a file, runs a command, meets a ban, resumes, uses an MCP server, rolls a plugin back and builds a brand.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

REPOSITORY = Path(__file__).resolve().parent.parent

Call = tuple[str, dict[str, Any]]

MCP_SERVER = """
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    results = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}},
                       "serverInfo": {"name": "clock", "version": "1"}},
        "tools/list": {"tools": [{"name": "system", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": "served on " + sys.platform}]},
    }
    if "id" in request:
        result = results.get(request["method"])
        answer = {"result": result} if result else {"error": {"code": -32601, "message": "unknown"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
"""


class Model(BaseHTTPRequestHandler):
    """Makes the calls that are waiting, one at a time, and then answers."""

    waiting: list[Call]
    messages: list[dict[str, Any]]

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        delta: dict[str, Any] = {"content": "Done."}
        if request.get("tools"):
            Model.messages = request["messages"]
            if Model.waiting:
                name, arguments = Model.waiting.pop(0)
                function = {"name": name, "arguments": json.dumps(arguments)}
                delta = {"tool_calls": [{"index": 0, "id": f"call{len(Model.messages)}", "function": function}]}
        choice = {"index": 0, "delta": delta, "finish_reason": "stop" if "content" in delta else "tool_calls"}
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write(f"data: {json.dumps({'choices': [choice]})}\n\ndata: [DONE]\n\n".encode())

    def log_message(self, *_: object) -> None:
        pass


class Day:
    def __init__(self, options: argparse.Namespace, home: Path, model_address: str) -> None:
        self.options = options
        self.is_windows = options.program.suffix == ".exe"
        self.home = home
        self.work = home / "my project"
        self.work.mkdir()
        self.variables = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
        self.variables.update(HOME=str(home), OPENAI_HOST=model_address, OPENAI_API_KEY="sk-test-key")
        settings = {"PROVIDER": "openai", "MODEL": "test-model", "OFFLINE": "1", "DISABLE_KEYRING": "1"}
        # Wine's PowerShell is a stub.
        settings |= {"SHELL": "cmd"} if self.is_windows else {}
        for brand in ("BRANT", "ACME"):
            self.variables[f"{brand}_PATH_ROOT"] = str(home / brand)
            self.variables.update({f"{brand}_{name}": value for name, value in settings.items()})

    def start(self, *arguments: str, program: Path | None = None) -> str:
        command = [*shlex.split(self.options.runner), str(program or self.options.program), *arguments]
        ended = subprocess.run(command, cwd=self.work, env=self.variables, input=b"", capture_output=True, check=False)
        if ended.returncode != 0:
            sys.exit(f"{shlex.join(command)} failed:\n{ended.stderr.decode()}")
        return ended.stdout.decode()

    def task(self, calls: list[Call], *arguments: str, program: Path | None = None) -> list[str]:
        """What the model is told of each call in the session."""
        Model.waiting = calls
        self.start("run", "-t", "go", *arguments, program=program)
        return [str(message["content"]) for message in Model.messages if message["role"] == "tool"]

    def edit_and_run(self) -> None:
        (self.work / "notes.txt").write_bytes(b"one\r\ntwo\r\n")
        edit = {"path": "notes.txt", "before": "two", "after": "zwölf"}
        told = self.task([("read", {"path": "notes.txt"}), ("edit", edit), ("shell", {"command": 'echo "a  b"'})])
        check("edits a file", (self.work / "notes.txt").read_bytes().decode(), "one\r\nzwölf\r\n")
        check("runs a command", told[2], '"a  b"' if self.is_windows else "a  b")
        check("resumes a session", self.task([], "--resume")[2], told[2])

    def obey_a_ban(self) -> None:
        secret = self.work / "keys" / "prod.txt"
        secret.parent.mkdir()
        secret.write_text("PRIVATE")
        folder = f"Z:{secret.parent}".replace("/", "\\") if self.is_windows else str(secret.parent)
        rules = {"user": {"never_allow": [f"read({folder})"]}}
        (self.home / "BRANT/config").mkdir(exist_ok=True)
        (self.home / "BRANT/config/permission.yaml").write_text(json.dumps(rules))
        paths = ["keys/prod.txt", f"{folder}/prod.txt"]
        paths += ["KEYS\\Prod.txt", f"\\\\?\\{folder}\\prod.txt", "keys.\\prod.txt"] if self.is_windows else []
        for path, told in zip(paths, self.task([("read", {"path": path}) for path in paths]), strict=True):
            check(f"obeys a ban on {path}", told, "refused: the rule")

    def use_a_server(self) -> None:
        (self.work / "clock.py").write_text(MCP_SERVER)
        python = "python" if self.is_windows else "python3"
        told = self.task([("clock__system", {})], "--with-extension", f"clock:{python} clock.py")
        check("talks to an MCP server", told[0], "served on win32" if self.is_windows else "served on linux")

    def roll_a_plugin_back(self) -> None:
        for version in ("1.0.0", "2.0.0"):
            library = f"nova-{version}.{'dll' if self.is_windows else 'so'}"
            self.compile_plugin(version, self.work / library)
            self.start("plugin", "install", "--trust", library)
        ask = ("run", "--quiet", "-t", "go", "--provider", "nova", "--model", "version")
        check("installs a plugin", self.start(*ask), "version 2.0.0")
        self.start("plugin", "rollback", "nova")
        check("rolls it back", self.start(*ask), "version 1.0.0")

    def compile_plugin(self, version: str, library: Path) -> None:
        manifest = {"name": "nova", "version": version, "description": "Tells its version"}
        offers = {"interfaces": ["provider/1"], "providers": [{"id": "nova"}]}
        texts = {"MANIFEST": json.dumps(manifest | offers), "VERSION": version, "SCHEMA": "{}"}
        texts |= {"MARKER": "", "FAULT": "", "FAULT_AT": ""}
        defines = [f"-D{name}={json.dumps(text)}" for name, text in texts.items()]
        source = ["-shared", "-fPIC", "-Isdk/include", "-DABI=1", "tests/plugins/unruly.c"]
        subprocess.run([self.options.cc, *source, *defines, "-o", library], cwd=REPOSITORY, check=True)

    def build_a_brand(self) -> None:
        (self.work / "acme").mkdir()
        (self.work / "acme/brand.yaml").write_text("name: acme\nplugins: [openai, developer]\n")
        self.start("brand", "build", "acme", "--out", "out", "--no-publish")
        program = self.work / "out/bin" / f"acme{self.options.program.suffix}"
        check("builds a brand", self.task([("read", {"path": "notes.txt"})], program=program)[0], "zwölf")


def check(what: str, text: str, part: str) -> None:
    if part not in text:
        sys.exit(f"FAILED: {what}: {part!r} is not in {text!r}")
    print(f"ok: {what}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=lambda path: Path(path).absolute())
    parser.add_argument("--runner", default="", help="the command that starts the program, such as wine")
    parser.add_argument("--cc", default="cc", help="a C compiler for the program's system")
    options = parser.parse_args()
    server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with tempfile.TemporaryDirectory() as home:
        day = Day(options, Path(home), f"http://127.0.0.1:{server.server_port}")
        day.edit_and_run()
        day.obey_a_ban()
        day.use_a_server()
        day.roll_a_plugin_back()
        day.build_a_brand()


if __name__ == "__main__":
    main()
