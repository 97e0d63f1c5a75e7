#!/usr/bin/env python3
"""Gives an agent each task, and reports what it solved and what that took. Needs Linux, `bwrap` and `git`.

bench/tasks/score.py ~/.cargo/bin/brant --provider anthropic --model claude-haiku-4-5
bench/tasks/score.py ~/.local/bin/goose --agent goose --ollama http://127.0.0.1:11434 --model smol3
bench/tasks/score.py --verify
"""

import argparse
import json
import os
import shutil
import subprocess
import tempfile
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from contenders import CONTENDERS
from relay import Relay, Traffic

SETS = ("tuning", "held-out")
MAX_REQUESTS = 10
MAX_SECONDS = 1800
# The same for every task, so that a server can keep the prompt's prefix.
INSIDE = Path("/tmp")


@dataclass
class Task:
    name: str
    set: str
    prompt: str
    files: dict[str, str]
    # Shell scripts. The check finds what the agent printed in the file `$ANSWER`.
    check: str
    solution: str
    setup: str = ""


@dataclass
class Outcome:
    task: Task
    is_solved: bool
    traffic: Traffic


class Workplace:
    """A task's files and an empty home. Programs that run here can write nowhere else, as models invent paths."""

    def __init__(self, task: Task, folder: Path) -> None:
        self.task = task
        self.folder = folder
        self.home = folder / "home"
        self.home.mkdir()
        (self.home / ".gitconfig").write_text("[user]\nname = bench\nemail = bench@example.com\n")
        for name, text in task.files.items():
            path = folder / "project" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        self.run(["sh", "-ec", task.setup], {}).check_returncode()

    def run(self, command: Sequence[str], variables: Mapping[str, str]) -> subprocess.CompletedProcess[str]:
        confine = ["bwrap", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--unshare-pid"]
        confine += ["--die-with-parent", "--bind", str(self.folder), str(INSIDE), "--chdir", str(INSIDE / "project")]
        usual = {"PATH": os.environ["PATH"], "LANG": "C.UTF-8", "SHELL": "/bin/bash"}
        own = {"HOME": str(INSIDE / "home"), "ANSWER": str(INSIDE / "answer"), "PYTHONDONTWRITEBYTECODE": "1"}
        limited = ["timeout", str(MAX_SECONDS), *confine, *command]
        environment = usual | dict(variables) | own
        return subprocess.run(limited, env=environment, input="", capture_output=True, errors="replace", check=False)

    def is_solved(self, answer: str) -> bool:
        (self.folder / "answer").write_text(answer)
        return self.run(["sh", "-c", self.task.check], {}).returncode == 0


def through_relay(place: Workplace, relay: Relay, args: argparse.Namespace) -> tuple[str, Traffic]:
    relay.traffic = Traffic()
    arguments, variables = CONTENDERS[args.agent](place.task.prompt, relay.url, args.model, place.home)
    return place.run([args.program, *arguments], variables).stdout, relay.traffic


def through_provider(place: Workplace, args: argparse.Namespace) -> tuple[str, Traffic]:
    """The provider's key comes from the environment, and the counts from brant's own report."""
    flags = ["--provider", args.provider, "--model", args.model, "--max-turns", str(MAX_REQUESTS)]
    done = place.run([args.program, "run", "--output-format", "json", *flags, "-t", place.task.prompt], os.environ)
    if not done.stdout:
        raise SystemExit(done.stderr)
    report = json.loads(done.stdout)
    replies = sum(message["role"] == "assistant" for message in report["messages"])
    return report["result"] or "", Traffic(replies, report["metadata"]["total_tokens"] or 0, report["messages"])


def attempt(task: Task, relay: Relay | None, args: argparse.Namespace) -> Outcome:
    with tempfile.TemporaryDirectory() as folder:
        place = Workplace(task, Path(folder))
        answer, traffic = through_relay(place, relay, args) if relay else through_provider(place, args)
        outcome = Outcome(task, place.is_solved(answer), traffic)
    verdict = "solved" if outcome.is_solved else "failed"
    print(f"{task.set}/{task.name}: {verdict}, {traffic.requests} requests, {traffic.tokens} tokens", flush=True)
    if args.transcripts:
        args.transcripts.mkdir(parents=True, exist_ok=True)
        (args.transcripts / f"{task.name}.json").write_text(json.dumps(traffic.exchanges, indent=1))
    return outcome


def summarise(title: str, outcomes: Sequence[Outcome]) -> None:
    solved = sum(outcome.is_solved for outcome in outcomes)
    requests = sum(outcome.traffic.requests for outcome in outcomes)
    tokens = sum(outcome.traffic.tokens for outcome in outcomes)
    each = f", {tokens // solved} for each solved task" if solved else ""
    print(f"{title}: {solved} of {len(outcomes)} solved, {requests} requests, {tokens} tokens{each}")


def verify(task: Task) -> None:
    """A check is worth something only if it fails at first, and passes once the task is done."""
    with tempfile.TemporaryDirectory() as folder:
        place = Workplace(task, Path(folder))
        if place.is_solved(""):
            raise SystemExit(f"{task.name}: the check passes before anything is done")
        if not place.is_solved(place.run(["sh", "-ec", task.solution], {}).stdout):
            raise SystemExit(f"{task.name}: the check fails after the solution")


def read_tasks(names: Sequence[str]) -> list[Task]:
    paths = [path for name in SETS for path in sorted((Path(__file__).parent / name).glob("*.toml"))]
    wanted = [path for path in paths if not names or path.stem in names or path.parent.name in names]
    return [Task(path.stem, path.parent.name, **tomllib.loads(path.read_text())) for path in wanted]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program", nargs="?", type=os.path.abspath, help=f"the agent's executable, not in {INSIDE}")
    parser.add_argument("--agent", choices=CONTENDERS, default="brant")
    parser.add_argument("--model")
    parser.add_argument("--provider", help="any of brant's providers")
    parser.add_argument("--ollama", metavar="URL", help="a server for any agent, with sampling and counting alike")
    parser.add_argument("--only", nargs="+", default=[], metavar="NAME", help=f"tasks, or one of {', '.join(SETS)}")
    parser.add_argument("--transcripts", type=Path, metavar="FOLDER")
    parser.add_argument("--verify", action="store_true", help="try each check on the task's own solution")
    args = parser.parse_args()
    tasks = read_tasks(args.only)
    if not tasks:
        parser.error("no task has such a name")
    if not shutil.which("bwrap"):
        parser.error("`bwrap` is not installed; its package is bubblewrap")
    if args.verify:
        for task in tasks:
            verify(task)
        print(f"all {len(tasks)} checks fail before their solutions, and pass after them")
        return
    if not (args.program and args.model and (args.ollama or (args.provider and args.agent == "brant"))):
        parser.error("give a program, --model, and --ollama or, for brant, --provider")
    relay = Relay(args.ollama, MAX_REQUESTS) if args.ollama else None
    outcomes = [attempt(task, relay, args) for task in tasks]
    for name in SETS:
        summarise(name, [outcome for outcome in outcomes if outcome.task.set == name])
    summarise("all", outcomes)


if __name__ == "__main__":
    main()
