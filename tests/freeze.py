#!/usr/bin/env python3
"""Uses a build for a while in a new home, and keeps what it has stored, for every later version to open.

tests/freeze.py target/debug/brant tests/frozen/NAME

It needs Linux on x86-64, `cc`, `unshare` and `ip`. The home is /srv/user in a namespace with no network, so nothing of
the machine is kept.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import threading
from http.server import ThreadingHTTPServer
from pathlib import Path

from day import REPOSITORY, Model

HOME = Path("/srv/user")
PROJECT = HOME / "project"
PORT = 8080
ENTER = 'mount -t tmpfs none /srv && ip link set lo up && hostname laptop && exec "$@" --inside'
# What is made again when it is missing.
CACHES = shutil.ignore_patterns("plugin-cache", "*.lock", "*-shm")
RECIPE = (
    "title: Survey\ndescription: Name a bird\nprompt: Name a bird of the {{ place }}.\nparameters: [{key: place}]\n"
)
# Commands whose answers do not change with the date or the folder.
QUESTIONS = [
    "session list --all --format json",
    "schedule list --format json",
    "schedule runs --id survey --format json",
    "plugin index list --format json",
    "config get max_turns",
]


class User:
    def __init__(self, program: Path) -> None:
        self.program = program
        self.variables = {"HOME": str(HOME), "PATH": "/usr/bin:/bin", "BRANT_DISABLE_KEYRING": "1", "TZ": "UTC"}

    def brant(self, *arguments: str, typed: str = "") -> str:
        command = [str(self.program), *arguments]
        ended = subprocess.run(
            command, cwd=PROJECT, env=self.variables, input=typed, capture_output=True, text=True, check=False
        )
        if ended.returncode != 0:
            sys.exit(f"{' '.join(arguments)} failed:\n{ended.stderr}")
        return ended.stdout

    def set_up(self) -> None:
        settings = {"provider": "openai", "model": "test-model", "OPENAI_HOST": f"http://127.0.0.1:{PORT}"}
        # Nothing listens there, so the records stay in the home.
        settings |= {"max_turns": "40", "audit_endpoint": "http://127.0.0.1:4318"}
        for name, value in settings.items():
            self.brant("config", "set", name, value)
        self.brant("secret", "set", "OPENAI_API_KEY", typed="not-a-real-key")
        self.brant("permissions", "add", "never_allow", "shell(git push*)")
        self.brant("permissions", "add", "always_allow", "shell(echo *)")

    def install_from_an_index(self) -> None:
        source = REPOSITORY / "tests/plugins/frozen.c"
        subprocess.run(["cc", "-shared", "-fPIC", "-s", source, "-o", PROJECT / "libfrozen.so"], check=True)
        self.brant("plugin", "keygen", "../author.key")
        publish = ["plugin", "publish", "libfrozen.so", "--to", "../index", "--key", "../author.key"]
        self.brant(*publish, "--expires", "100y", "--trust")
        self.brant("plugin", "trust", "../author.pub")
        self.brant("plugin", "index", "add", "birds", "../index", "--key", "../author.pub")
        self.brant("plugin", "install", "frozen")

    def work(self) -> None:
        (PROJECT / "birds.txt").write_text("heron\negret\n")
        memory = {"category": "birds", "data": "Herons nest by the weir.", "is_global": True}
        Model.waiting = [("memory__remember_memory", memory)]
        self.brant("run", "--no-session", "-t", "Remember the herons.", "--with-builtin", "memory")
        Model.waiting = [
            ("read", {"path": "birds.txt"}),
            ("edit", {"path": "birds.txt", "before": "heron", "after": "owl"}),
            ("shell", {"command": "echo made | tee new.txt"}),
            ("shell", {"command": "git push"}),
            ("todo__todo_write", {"content": "- [ ] count the egrets"}),
            ("delegate", {"instructions": "Count the owls."}),
        ]
        self.brant("run", "-n", "birds", "-t", "Count the herons.", "--with-builtin", "memory,todo")
        self.brant("session", "-n", "compacted", typed="One café owl, 鷺.\n/compact\nAnd a wren.\n")

    def schedule(self) -> None:
        (PROJECT / "survey.yaml").write_text(RECIPE)
        when = ["--cron", "0 9 * * 1", "--time-zone", "Europe/Paris"]
        self.brant(
            "schedule", "add", "--id", "survey", *when, "--recipe-source", "survey.yaml", "--params", "place=coast"
        )
        self.brant("schedule", "run-now", "--id", "survey")
        self.brant("schedule", "pause", "--id", "survey")

    def answers(self) -> dict[str, object]:
        sessions = json.loads(self.brant(*QUESTIONS[0].split()))
        exports = [f"session export --id {session['id']} --format json" for session in sessions]
        return {line: json.loads(self.brant(*line.split())) for line in QUESTIONS + exports}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program", type=Path)
    parser.add_argument("folder", type=Path, help="it must not exist")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not options.inside:
        os.execvp("unshare", ["unshare", "-rmnu", "sh", "-c", ENTER, "sh", sys.executable, *sys.argv])
    options.folder.mkdir()
    PROJECT.mkdir(parents=True)
    threading.Thread(target=ThreadingHTTPServer(("127.0.0.1", PORT), Model).serve_forever, daemon=True).start()

    user = User(options.program.absolute())
    user.set_up()
    user.install_from_an_index()
    user.work()
    user.schedule()
    (options.folder / "answers.json").write_text(json.dumps(user.answers(), indent=1, ensure_ascii=False) + "\n")
    for name, place in {"config": ".config", "data": ".local/share", "state": ".local/state"}.items():
        shutil.copytree(HOME / place / "brant", options.folder / name, ignore=CACHES)


if __name__ == "__main__":
    main()
