"""What the benchmarks share: a scratch home, a scripted model on loopback, and a way to compare two homes."""

import json
import os
import socket
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

# How long the model waits for a request, in seconds.
PATIENCE = 120
UNSTORED = ("--quiet", "--no-session")

# A tool's name and arguments.
Call = tuple[str, Mapping[str, object]]


@dataclass
class Run:
    """What one run of the binary took. Times are in seconds."""

    # From launch to the last byte of the first request.
    launch: float
    # From each reply with calls to the last byte of the next request.
    turns: list[float]
    last_request: bytes
    request_bytes: list[int]

    def results(self) -> list[str]:
        """What the model was told of each call."""
        messages = json.loads(self.last_request)["messages"]
        return [message["content"] for message in messages if message["role"] == "tool"]

    def require(self, proof: str, count: int) -> None:
        """Ends the benchmark unless so many results hold `proof`: a run that did not do the work is no figure."""
        results = self.results()
        if sum(proof in result for result in results) != count:
            raise SystemExit(f"expected `{proof}` in {count} results, of which the last is {results[-1:]}")


class Home:
    """A scratch home, and a model on loopback that the measurement answers for."""

    def __init__(self, binary: Path, folder: Path) -> None:
        folder.mkdir(parents=True)
        self.binary = binary
        # Where the binary runs.
        self.folder = folder
        self.server = socket.create_server(("127.0.0.1", 0))
        self.server.settimeout(PATIENCE)
        self.environment = {
            "HOME": str(folder),
            "PATH": os.environ["PATH"],
            "BRANT_OFFLINE": "1",
            "BRANT_DISABLE_KEYRING": "1",
            "BRANT_PROVIDER": "openai",
            "BRANT_MODEL": "bench",
            # Nothing is compacted, however long the conversation.
            "BRANT_CONTEXT_LIMIT": "10000000",
            "OPENAI_API_KEY": "bench-key",
            "OPENAI_HOST": f"http://127.0.0.1:{self.server.getsockname()[1]}",
        }

    def write(self, name: str, text: str) -> None:
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)

    def command(self, program: str | Path, *args: str) -> tuple[float, bytes]:
        """Runs a program that needs no model. Gives the time that it took, and its output."""
        began = time.perf_counter()
        done = subprocess.run(
            [program, *args], cwd=self.folder, env=self.environment, input=b"", capture_output=True, check=False
        )
        if done.returncode != 0:
            raise SystemExit(f"{done.args} failed:\n{done.stderr.decode(errors='replace')}")
        return time.perf_counter() - began, done.stdout

    def run(
        self,
        replies: Iterable[Sequence[Call]] = (),
        flags: Sequence[str] = (),
        before_last_reply: Callable[[int], None] = lambda _: None,
    ) -> Run:
        """Gives the binary a task. The model makes the calls of each of `replies`, and then says that it is done.

        `before_last_reply` is given the process's id.
        """
        command = [str(self.binary), "run", "-t", "go", *flags]
        quiet, turns = subprocess.DEVNULL, []
        with tempfile.TemporaryFile() as errors:
            launched = time.perf_counter()
            process = subprocess.Popen(
                command, cwd=self.folder, env=self.environment, stdin=quiet, stdout=quiet, stderr=errors
            )
            try:
                connection, body = self.take_request()
                launch = time.perf_counter() - launched
                sizes = [len(body)]
                for turn, calls in enumerate(replies):
                    left = reply(connection, {"tool_calls": tool_calls(turn, calls)}, "tool_calls")
                    connection, body = self.take_request()
                    turns.append(time.perf_counter() - left)
                    sizes.append(len(body))
                before_last_reply(process.pid)
                reply(connection, {"content": "done"}, "stop")
                if process.wait(PATIENCE) != 0:
                    raise subprocess.CalledProcessError(process.returncode, command)
            except (OSError, subprocess.SubprocessError) as error:
                errors.seek(0)
                raise SystemExit(f"{error}\n{errors.read()[-2000:].decode(errors='replace')}") from error
            finally:
                process.kill()
        return Run(launch, turns, body, sizes)

    def take_request(self) -> tuple[socket.socket, bytes]:
        """Waits for the next completion request, and gives its connection and body."""
        while True:
            connection, _ = self.server.accept()
            with connection.makefile("rb") as stream:
                first = stream.readline()
                headers = dict(line.lower().split(b":", 1) for line in iter(stream.readline, b"\r\n"))
                body = stream.read(int(headers.get(b"content-length", b"0")))
            if first.startswith(b"POST"):
                return connection, body
            with connection:
                connection.sendall(b"HTTP/1.1 404 Not Found\r\nconnection: close\r\n\r\n")


def tool_calls(turn: int, calls: Sequence[Call]) -> list[dict[str, object]]:
    return [
        {"index": at, "id": f"call_{turn}_{at}", "function": {"name": name, "arguments": json.dumps(arguments)}}
        for at, (name, arguments) in enumerate(calls)
    ]


def reply(connection: socket.socket, delta: Mapping[str, object], finish: str) -> float:
    """Streams one chunk, and gives the moment just before it left."""
    head = "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n"
    chunk = json.dumps({"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]})
    with connection:
        left = time.perf_counter()
        connection.sendall(f"{head}data: {chunk}\n\ndata: [DONE]\n\n".encode())
    return left


def median_ms(seconds: Iterable[float]) -> float:
    return statistics.median(seconds) * 1e3


def compare(name: str, measure: Callable[[Home], float], base: Home, other: Home, runs: int) -> None:
    """Prints the median of each. They take turns, so that both meet the same noise; the first two turns warm."""
    pairs = [(measure(base), measure(other)) for _ in range(runs + 2)][2:]
    without, within = median_ms(pair[0] for pair in pairs), median_ms(pair[1] for pair in pairs)
    print(f"{name}: {without:.2f} ms without, {within:.2f} ms with; adds {within - without:.2f} ms", flush=True)
