"""A launch, a list and a search with 10,000 stored sessions."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

from harness import Home, compare, median_ms

SESSIONS = 10_000
RARE_WORD = "zebrafish"


def fill(home: Home) -> None:
    """Stores one session of three calls for real, and copies its rows. Each copy begins with words of its own."""
    home.run([[("shell", {"command": "seq 200"})]] * 3)
    with closing(sqlite3.connect(home.folder / ".local/share/brant/sessions/sessions.db")) as db, db:
        first, kind, folder, updated, data = db.execute(
            "SELECT number, kind, working_dir, updated, data FROM sessions"
        ).fetchone()
        prompt, *rest = (json.loads(entry) for (entry,) in db.execute("SELECT data FROM entries ORDER BY number"))
        later = [json.dumps(entry) for entry in rest]
        for n in range(1, SESSIONS):
            name = f"Find out why the test of {RARE_WORD if n == 1 else 'module'} {n} fails, and mend it"
            key = f"20200101_{n}"
            session = json.dumps(json.loads(data) | {"id": key, "name": name})
            row = (key, name, kind, folder, updated - SESSIONS + n, session)
            number = db.execute("INSERT INTO sessions VALUES (NULL, ?, ?, ?, ?, ?, ?)", row).lastrowid
            prompt["message"]["parts"][0]["text"] = name
            entries = [(number, entry) for entry in [json.dumps(prompt), *later]]
            db.executemany("INSERT INTO entries VALUES (NULL, ?, ?)", entries)
            db.execute("INSERT INTO state SELECT ?, key, data FROM state WHERE session = ?", (number, first))
            copy = "INSERT INTO plugins SELECT ?, name, version, hash FROM plugins WHERE session = ?"
            db.execute(copy, (number, first))


def listing(home: Home, rows: int, *flags: str) -> float:
    took, output = home.command(home.binary, "session", "list", *flags)
    if (len(json.loads(output)) if "json" in flags else output.count(b"\n") - 1) != rows:
        raise SystemExit(f"`session list {' '.join(flags)}` did not give {rows} sessions")
    return took


def search(home: Home, word: str) -> float:
    """From the model's call to the request that holds the hits."""
    run = home.run([[("chatrecall__chatrecall", {"query": word})]], ["--no-session", "--with-builtin", "chatrecall"])
    run.require(word, 1)
    return run.turns[0]


def measure(binary: Path, folder: Path, runs: int) -> None:
    few, many = Home(binary, folder / "few"), Home(binary, folder / "many")
    fill(many)
    # Runs index their own messages as they end, which the copies have missed.
    print(f"indexing all {SESSIONS:,} at once: {search(many, RARE_WORD):.1f} s")
    for word, hits in [(RARE_WORD, "one"), ("module", "nearly all")]:
        print(f"a search for a word that is in {hits}: {median_ms(search(many, word) for _ in range(runs)):.1f} ms")
    for rows, flags in [(SESSIONS, []), (50, ["--limit", "50"]), (SESSIONS, ["--format", "json"])]:
        took = median_ms(listing(many, rows, *flags) for _ in range(runs))
        print(f"`{' '.join(['session list', *flags])}`: {took:.1f} ms")
    compare(f"{SESSIONS:,} stored sessions, at launch", lambda home: home.run().launch, few, many, runs)
