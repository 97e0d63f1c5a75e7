#!/usr/bin/env python3
"""Measures the local provider beside ollama, on one GGUF file with the same threads. Needs `ollama` on the PATH.

bench/local.py target/debug/brant MODEL.gguf
"""

import argparse
import json
import os
import re
import socket
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

LICENCE = (Path(__file__).resolve().parent.parent / "LICENSE").read_text()
SYSTEM = "You are a helpful assistant."
OUTPUT_TOKENS = 64

# Tokens and seconds, for the prompt and then for the reply.
Timing = list[tuple[int, float]]


def ours(binary: Path, model: Path, task: str, threads: int, home: Path) -> Timing:
    (home / "system.md").write_text(SYSTEM)
    environment = {
        "HOME": str(home),
        "BRANT_OFFLINE": "1",
        "BRANT_DISABLE_KEYRING": "1",
        "BRANT_SYSTEM_PROMPT_FILE_PATH": str(home / "system.md"),
        "BRANT_MAX_TOKENS": str(OUTPUT_TOKENS),
        "CANDLE_NUM_THREADS": str(threads),
    }
    flags = ["--provider", "local", "--model", str(model), "--no-profile", "--max-turns", "1", "--debug", "-t", task]
    command = [str(binary), "run", *flags]
    log = subprocess.run(command, env=environment, cwd=home, input="", capture_output=True, text=True, check=False)
    found = re.findall(r"(?:read|wrote) (\d+) tokens in ([\d.]+) s", log.stderr)
    if len(found) != 2:
        raise SystemExit(log.stderr)
    return [(int(tokens), float(seconds)) for tokens, seconds in found]


@contextmanager
def ollama(model: Path, home: Path) -> Iterator[str]:
    """Serves the file as the model `bench`, and gives the server's address."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    environment = {"HOME": str(home), "PATH": os.environ["PATH"], "OLLAMA_HOST": address, "OLLAMA_NO_CLOUD": "1"}
    (home / "Modelfile").write_text(f"FROM {model}\n")

    def run(*args: str) -> subprocess.CompletedProcess[bytes]:
        return subprocess.run(["ollama", *args], env=environment, cwd=home, capture_output=True, check=False)

    with subprocess.Popen(
        ["ollama", "serve"], env=environment, stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL
    ) as server:
        try:
            while run("list").returncode and server.poll() is None:
                time.sleep(0.1)
            run("create", "bench").check_returncode()
            yield address
        finally:
            server.terminate()


def theirs(address: str, task: str, threads: int) -> Timing:
    def generate(prompt: str, tokens: int) -> dict[str, int]:
        options = {"num_thread": threads, "num_predict": tokens, "temperature": 0}
        body = {"model": "bench", "prompt": prompt, "raw": True, "stream": False, "options": options}
        with urllib.request.urlopen(f"http://{address}/api/generate", json.dumps(body).encode()) as response:
            return dict(json.load(response))

    # This loads the weights, and puts the last run's prompt out of the cache.
    generate("Hello there", 1)
    turns = f"<|im_start|>system\n{SYSTEM}<|im_end|>\n<|im_start|>user\n{task}<|im_end|>\n<|im_start|>assistant\n"
    reply = generate(turns, OUTPUT_TOKENS)
    return [(reply[f"{part}_count"], reply[f"{part}_duration"] / 1e9) for part in ("prompt_eval", "eval")]


def show(name: str, timing: Timing) -> None:
    rates = (f"{tokens / seconds:5.1f}/s ({tokens} tokens)" for tokens, seconds in timing)
    print("{:8} prompt {}  output {}".format(name, *rates), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("model", type=Path)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--words", type=int, default=100, help="the length of the prompt")
    parser.add_argument("--runs", type=int, default=1)
    args = parser.parse_args()
    task = " ".join(LICENCE.split()[: args.words]) + "\n\nExplain each of these definitions at length."
    with tempfile.TemporaryDirectory() as home, ollama(args.model.resolve(), Path(home)) as address:
        for _ in range(args.runs):
            show("local", ours(args.binary.resolve(), args.model.resolve(), task, args.threads, Path(home)))
            show("ollama", theirs(address, task, args.threads))


if __name__ == "__main__":
    main()
