#!/usr/bin/env python3
"""Has the local provider edit a file from an empty home, then measures it beside ollama, on the same GGUF file and
threads. Needs `ollama` on the PATH.

bench/local.py target/debug/brant HuggingFaceTB/SmolLM3-3B
bench/local.py target/debug/brant MODEL.gguf
"""

import argparse
import json
import os
import re
import socket
import statistics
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


def run_local(binary: Path, flags: list[str], settings: dict[str, str], threads: int, home: Path) -> str:
    """Gives what the run wrote to standard error."""
    environment = {
        "HOME": str(home),
        "PATH": os.environ["PATH"],
        "HF_ENDPOINT": os.environ.get("HF_ENDPOINT", "https://huggingface.co"),
        "BRANT_OFFLINE": "1",
        "BRANT_DISABLE_KEYRING": "1",
        "CANDLE_NUM_THREADS": str(threads),
    }
    command = [str(binary), "run", "--provider", "local", "--debug", *flags]
    done = subprocess.run(
        command, env=environment | settings, cwd=home / "work", input="", capture_output=True, text=True, check=False
    )
    return done.stderr


def edit(binary: Path, model: str, threads: int, home: Path) -> None:
    file = home / "work" / "config.toml"
    file.write_text('host = "localhost"\nport = 8080\n')
    # A small model makes up paths, so the sandbox keeps it to its folder.
    flags = ["--model", model, "--mode", "auto", "--sandbox", "workspace", "--max-turns", "6"]
    task = "In config.toml, change the port from 8080 to 9090."
    began = time.monotonic()
    log = run_local(binary, [*flags, "-t", task], {}, threads, home)
    if file.read_text() != 'host = "localhost"\nport = 9090\n':
        raise SystemExit(f"{log}\nThe file was not edited as asked.")
    print(f"edited a file from an empty home in {time.monotonic() - began:.0f} s", flush=True)


def ours(binary: Path, model: Path, task: str, threads: int, home: Path) -> Timing:
    (home / "system.md").write_text(SYSTEM)
    settings = {"BRANT_SYSTEM_PROMPT_FILE_PATH": str(home / "system.md"), "BRANT_MAX_TOKENS": str(OUTPUT_TOKENS)}
    flags = ["--model", str(model), "--no-profile", "--max-turns", "1", "-t", task]
    log = run_local(binary, flags, settings, threads, home)
    found = re.findall(r"(?:read|wrote) (\d+) tokens in ([\d.]+) s", log)
    if len(found) != 2:
        raise SystemExit(log)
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


def median_rate(timings: list[Timing], part: int) -> float:
    return statistics.median(tokens / seconds for tokens, seconds in (timing[part] for timing in timings))


def compare(binary: Path, model: Path, task: str, threads: int, runs: int, home: Path) -> None:
    """The two take turns, so that a change in the machine's speed meets both."""
    our_timings: list[Timing] = []
    their_timings: list[Timing] = []
    with ollama(model, home) as address:
        for _ in range(runs):
            our_timings.append(ours(binary, model, task, threads, home))
            show("local", our_timings[-1])
            their_timings.append(theirs(address, task, threads))
            show("ollama", their_timings[-1])
    for part, name in enumerate(["prompt", "output"]):
        our_rate = median_rate(our_timings, part)
        their_rate = median_rate(their_timings, part)
        print(f"{name}: medians {our_rate:.1f} and {their_rate:.1f}, ratio {our_rate / their_rate:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("model", help="a GGUF file, a folder of safetensors, or a name on the hub")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--words", type=int, default=100, help="the length of the prompt")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--no-edit", action="store_true", help="only measure; the model must be a GGUF file")
    args = parser.parse_args()
    task = " ".join(LICENCE.split()[: args.words]) + "\n\nExplain each of these definitions at length."
    binary = args.binary.resolve()
    path = Path(args.model).resolve()
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        (home / "work").mkdir()
        if not args.no_edit:
            edit(binary, str(path) if path.exists() else args.model, args.threads, home)
        file = path if path.is_file() else next(home.rglob("*.gguf"))
        compare(binary, file, task, args.threads, args.runs, home)


if __name__ == "__main__":
    main()
