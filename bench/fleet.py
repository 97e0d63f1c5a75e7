#!/usr/bin/env python3
"""Measures fleet runs on Temporal's dev server. Needs Linux, and `temporal` in PATH.

bench/fleet.py ~/.cargo/bin/brant workers           one worker against four, with a slow model
bench/fleet.py ~/.cargo/bin/brant rows 1000 10000   time and CPU for each row, and the largest history

The binary has the fleet plugin, or --plugin names its file.
"""

import argparse
import json
import os
import resource
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

RECIPE = "title: Bench\ndescription: Answers\nextensions: []\nparameters: [{key: n}]\nprompt: Row {{ n }}\n"
SLOTS = 2


@dataclass
class Build:
    binary: Path
    runner: Path
    plugin: Path | None


@dataclass
class Figures:
    seconds: float
    # CPU seconds of the server, and of the workers, their rows and the submitter.
    server: float
    fleet: float
    histories: list[tuple[int, int]]


@contextmanager
def model(delay: float) -> Iterator[int]:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            self.rfile.read(int(self.headers["content-length"]))
            time.sleep(delay)
            chunk = json.dumps({"choices": [{"index": 0, "delta": {"content": "done"}, "finish_reason": "stop"}]})
            head = "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n"
            self.wfile.write(f"{head}data: {chunk}\n\ndata: [DONE]\n\n".encode())

        def log_message(self, format: str, *args: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_port
        server.shutdown()


def cpu(processes: list[subprocess.Popen[bytes]]) -> float:
    """The CPU seconds of these, and of their children that have ended."""
    stats = [Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split() for process in processes]
    return sum(int(ticks) for stat in stats for ticks in stat[11:15]) / os.sysconf("SC_CLK_TCK")


def ended_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(build: Build, rows: int, workers: int, delay: float) -> Figures:
    """One job on a new server, from the start of `fleet run` to its end. A job before it warms the workers."""
    binary, runner = build.binary, build.runner
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = str(probe.getsockname()[1])
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "TEMPORAL_ADDRESS": f"127.0.0.1:{port}",
            "BRANT_FLEET_TEMPORAL": f"127.0.0.1:{port}",
            "BRANT_OFFLINE": "1",
            "BRANT_DISABLE_KEYRING": "1",
            "BRANT_PROVIDER": "openai",
            "BRANT_MODEL": "bench",
            "BRANT_CONTEXT_LIMIT": "100000",
            "OPENAI_API_KEY": "bench-key",
            "OPENAI_HOST": f"http://127.0.0.1:{stack.enter_context(model(delay))}",
        }

        def start(*command: str | Path) -> subprocess.Popen[bytes]:
            quiet = subprocess.DEVNULL
            process = subprocess.Popen(command, cwd=folder, env=environment, stdout=quiet, stderr=quiet)
            stack.callback(process.wait)
            stack.callback(process.kill)
            return process

        def output(*command: str | Path) -> bytes:
            ended = subprocess.run(command, cwd=folder, env=environment, capture_output=True, check=False)
            if ended.returncode != 0:
                raise SystemExit(ended.stderr.decode())
            return ended.stdout

        def run(name: str, count: int) -> None:
            (folder / "rows.csv").write_text("n\n" + "".join(f"{n}\n" for n in range(count)))
            output(binary, "fleet", "run", "--recipe", "r.yaml", "--each", "rows.csv", "--name", name)

        (folder / "r.yaml").write_text(RECIPE)
        if build.plugin:
            output(binary, "plugin", "install", "--trust", build.plugin)
        server = start("temporal", "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", port)
        while start("temporal", "workflow", "count").wait() != 0:
            if server.poll() is not None:
                raise SystemExit("the server did not start")
            time.sleep(0.5)
        fleet = [start(binary, "fleet", "worker", "--jobs", str(SLOTS), "--runner", runner) for _ in range(workers)]
        run("warm", workers * SLOTS)

        before = (time.perf_counter(), cpu([server]), cpu(fleet) + ended_cpu())
        run("timed", rows)
        after = (time.perf_counter(), cpu([server]), cpu(fleet) + ended_cpu())

        results = [json.loads(line) for line in output(binary, "fleet", "results", "timed").splitlines()]
        if [(result["row"], result["output"]) for result in results] != [(n + 1, "done") for n in range(rows)]:
            raise SystemExit("not every row has its result")
        runs = json.loads(output("temporal", "workflow", "list", "-q", "WorkflowId = 'fleet/job/timed'", "-o", "json"))
        histories = [(int(run.get("historyLength", 0)), int(run.get("historySizeBytes", 0))) for run in runs]
        return Figures(after[0] - before[0], after[1] - before[1], after[2] - before[2], histories)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("what", choices=["workers", "rows"])
    parser.add_argument("rows", type=int, nargs="*")
    parser.add_argument("--plugin", type=Path, help="the fleet plugin, if the binary lacks it")
    parser.add_argument("--runner", type=Path, help="another build of the host, to run the rows")
    parser.add_argument("--delay", type=float, default=5.0, help="the slow model's seconds for a reply")
    args = parser.parse_args()
    build = Build(args.binary.resolve(), (args.runner or args.binary).resolve(), args.plugin and args.plugin.resolve())
    if args.what == "workers":
        for rows in args.rows or [64]:
            one, four = (measure(build, rows, workers, args.delay).seconds for workers in [1, 4])
            print(f"{rows} rows: one worker {one:.1f} s, four {four:.1f} s, {one / four:.2f} times as fast")
    else:
        for rows in args.rows or [1000, 10000]:
            it = measure(build, rows, 3, 0)
            each = [f"{1000 * seconds / rows:.1f} ms" for seconds in [it.seconds, it.server, it.fleet]]
            events, size = (max(column) for column in zip(*it.histories, strict=True))
            print(f"{rows} rows, each {each[0]}, with CPU of {each[1]} in the server and {each[2]} in the fleet")
            print(f"  {len(it.histories)} histories, of at most {events} events and {size / 1e6:.1f} MB", flush=True)
    print(f"load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


if __name__ == "__main__":
    main()
