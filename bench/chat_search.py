"""The app's search, among 10,000 chats of 20 messages and 10 KB each, made of this project's own prose and code."""

import json
import random
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path

from harness import Home, median_ms

CHATS = 10_000
MESSAGES = 20
MESSAGE_LENGTH = 500
RARE_WORD = "zebrafish"


def fill(home: Home) -> None:
    """Stores one session for real, and copies its rows with other words."""
    root = Path(__file__).parents[1]
    files = sorted([*root.glob("docs/*.md"), *root.glob("host/*/src/**/*.rs")])
    corpus = "".join(file.read_text() for file in files)
    generator = random.Random(1)

    def passage(length: int) -> str:
        start = generator.randrange(len(corpus) - length)
        return corpus[start : start + length]

    home.run()
    with closing(sqlite3.connect(home.folder / ".local/share/brant/sessions/sessions.db")) as db, db:
        kind, folder, updated, data = db.execute("SELECT kind, working_dir, updated, data FROM sessions").fetchone()
        entry = json.loads(db.execute("SELECT data FROM entries ORDER BY number").fetchone()[0])
        for chat in range(1, CHATS):
            key, name = f"20200101_{chat}", passage(40)
            row = (
                key,
                name,
                kind,
                folder,
                updated - CHATS + chat,
                json.dumps(json.loads(data) | {"id": key, "name": name}),
            )
            number = db.execute("INSERT INTO sessions VALUES (NULL, ?, ?, ?, ?, ?, ?)", row).lastrowid
            for message in range(MESSAGES):
                rare = f" {RARE_WORD} 来月は東京へ" if (chat, message) == (1, MESSAGES - 1) else ""
                parts = [{"type": "text", "text": passage(MESSAGE_LENGTH) + rare}]
                entry["message"] = {"role": "assistant" if message % 2 else "user", "parts": parts}
                db.execute("INSERT INTO entries VALUES (NULL, ?, ?)", (number, json.dumps(entry)))


def search(agent: subprocess.Popen[str], words: str, expected: int) -> float:
    assert agent.stdin and agent.stdout
    request = {"jsonrpc": "2.0", "id": 1, "method": "_agent/sessions/search", "params": {"words": words}}
    began = time.perf_counter()
    print(json.dumps(request), file=agent.stdin, flush=True)
    reply = agent.stdout.readline()
    took = time.perf_counter() - began
    if len(json.loads(reply)["result"]["sessions"]) != expected:
        raise SystemExit(f"a search for `{words}` did not find {expected} chats")
    return took


def measure(binary: Path, folder: Path, runs: int) -> None:
    home = Home(binary, folder / "home")
    fill(home)
    pipe = subprocess.PIPE
    with subprocess.Popen([binary, "acp"], env=home.environment, stdin=pipe, stdout=pipe, text=True) as agent:
        print(f"the first search ever, which reads all {CHATS:,} logs: {search(agent, RARE_WORD, 1):.1f} s")
        for words, expected in [("ebrafis", 1), ("東京", 1), ("e", 100), ("plugin session the", 100)]:
            print(f"a search for `{words}`: {median_ms(search(agent, words, expected) for _ in range(runs)):.1f} ms")
