#!/usr/bin/env python3
"""Measures what plugins cost, through a binary that has the openai provider. Needs `cc`.

bench/plugins.py startup target/release/brant
bench/plugins.py call target/release/brant
"""

import argparse
import json
import os
import socket
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parent.parent
PLUGINS = 100
CALLS = 500
# The host asks an extension for a preview, and then calls the tool.
CROSSINGS = 2


class Home:
    """A scratch home, and a model on loopback that the measurement answers for."""

    def __init__(self, binary: Path, folder: Path) -> None:
        folder.mkdir()
        self.binary, self.folder = binary, folder
        self.server = socket.create_server(("127.0.0.1", 0))
        self.server.settimeout(120)
        self.environment = {
            "HOME": str(folder),
            "PATH": os.environ["PATH"],
            "BRANT_OFFLINE": "1",
            "BRANT_DISABLE_KEYRING": "1",
            "BRANT_PROVIDER": "openai",
            "BRANT_MODEL": "bench",
            "OPENAI_API_KEY": "bench-key",
            "OPENAI_HOST": f"http://127.0.0.1:{self.server.getsockname()[1]}",
        }

    def start(self, *args: str) -> subprocess.Popen[bytes]:
        quiet = subprocess.DEVNULL
        command = [str(self.binary), *args]
        return subprocess.Popen(command, cwd=self.folder, env=self.environment, stdin=quiet, stdout=quiet, stderr=quiet)

    def install(self, library: Path, *flags: str) -> None:
        succeed(self.start("plugin", "install", str(library), *flags))

    def answer(self, delta: dict[str, object]) -> tuple[float, bytes, float]:
        """Answers the next completion request. Gives when it came, its body, and when the answer left."""
        finish = "tool_calls" if "tool_calls" in delta else "stop"
        chunk = json.dumps({"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]})
        while True:
            connection, _ = self.server.accept()
            with connection, connection.makefile("rb") as stream:
                first = stream.readline()
                came = time.perf_counter()
                headers = dict(line.lower().split(b":", 1) for line in iter(stream.readline, b"\r\n"))
                body = stream.read(int(headers.get(b"content-length", b"0")))
                if not first.startswith(b"POST"):
                    connection.sendall(b"HTTP/1.1 404 Not Found\r\nconnection: close\r\n\r\n")
                    continue
                head = "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n"
                left = time.perf_counter()
                connection.sendall(f"{head}data: {chunk}\n\ndata: [DONE]\n\n".encode())
                return came, body, left


def command_line(description: str | None, runs: int) -> tuple[Path, int]:
    """The binary to measure and the number of runs, for a script that takes nothing else."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--runs", type=int, default=runs)
    args = parser.parse_args()
    return args.binary.resolve(), args.runs


def succeed(process: subprocess.Popen[bytes]) -> None:
    if process.wait() != 0:
        raise SystemExit(f"{process.args!r} failed with status {process.returncode}")


def build(folder: Path, name: str) -> Path:
    """`idle.c`, with a manifest of the size that a real provider's has."""
    about = "A gateway to some models, with a key and an address of its own"
    keys = [
        {"name": f"{name}_API_KEY", "description": about, "secret": True, "required": True},
        {"name": f"{name}_HOST", "description": about, "default": "http://127.0.0.1:1"},
    ]
    manifest = {
        "name": name,
        "version": "1.0.0",
        "description": about,
        "interfaces": ["provider/1", "extension/1"],
        "needs": {"services": ["http"], "hosts": [f"${name}_HOST"]},
        "providers": [{"id": name, "description": about, "default_model": "large", "keys": keys}],
        "extensions": [{"id": name, "description": about}],
    }
    library, define = folder / f"{name}.so", f"-DMANIFEST={json.dumps(json.dumps(manifest))}"
    command = ["cc", "-O2", "-shared", "-fPIC", "-Isdk/include", define, "bench/idle.c", "-o", str(library)]
    subprocess.run(command, cwd=REPOSITORY, check=True)
    return library


def compare(measure: Callable[[Home], float], base: Home, other: Home, runs: int) -> tuple[float, float]:
    """The median of each, in milliseconds. They take turns, so that both meet the same noise; the first turn warms."""
    pairs = [(measure(base), measure(other)) for _ in range(runs + 1)][1:]
    return statistics.median(pair[0] for pair in pairs) * 1e3, statistics.median(pair[1] for pair in pairs) * 1e3


def to_first_request(home: Home) -> float:
    launched = time.perf_counter()
    process = home.start("run", "--quiet", "--no-session", "-t", "go")
    came, _, _ = home.answer({"content": "done"})
    succeed(process)
    return came - launched


def per_tool_call(home: Home) -> float:
    process = home.start("run", "--quiet", "--no-session", "--with-builtin", "bench", "-t", "go")
    functions = [{"name": "bench__idle", "arguments": json.dumps({"n": n})} for n in range(CALLS)]
    calls = [{"index": n, "id": f"call_{n}", "function": function} for n, function in enumerate(functions)]
    _, _, left = home.answer({"tool_calls": calls})
    came, body, _ = home.answer({"content": "done"})
    succeed(process)
    if body.count(b"did nothing") != CALLS:
        raise SystemExit("not every call was answered by the plugin")
    return (came - left) / CALLS


def startup(binary: Path, folder: Path, runs: int) -> None:
    """What 100 installed plugins add to the time from launch to the first request."""
    bare, full = Home(binary, folder / "bare"), Home(binary, folder / "full")
    library = build(folder, "bench-000")
    template = library.read_bytes()
    for number in range(PLUGINS):
        library.write_bytes(template.replace(b"bench-000", b"bench-%03d" % number))
        full.install(library)
    without, with_them = compare(to_first_request, bare, full, runs)
    print(f"launch to first request: {without:.2f} ms, and {with_them:.2f} ms with {PLUGINS} plugins installed")
    print(f"added: {with_them - without:.2f} ms")


def call(binary: Path, folder: Path, runs: int) -> None:
    """What isolation adds to a call."""
    trusted, isolated = Home(binary, folder / "trusted"), Home(binary, folder / "isolated")
    library = build(folder, "bench")
    trusted.install(library, "--trust")
    isolated.install(library)
    inside, outside = compare(per_tool_call, trusted, isolated, runs)
    print(f"one tool call through the loop: {inside:.3f} ms in process, {outside:.3f} ms isolated")
    print(f"added: {outside - inside:.3f} ms, or {(outside - inside) / CROSSINGS:.3f} ms for each call to the plugin")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)
    for measure, runs in [(startup, 100), (call, 15)]:
        command = commands.add_parser(measure.__name__, help=measure.__doc__)
        command.add_argument("binary", type=Path)
        command.add_argument("--runs", type=int, default=runs)
        command.set_defaults(measure=measure)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        args.measure(args.binary.resolve(), Path(folder), args.runs)


if __name__ == "__main__":
    main()
