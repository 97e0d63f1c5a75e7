"""The message box, on a pseudo-terminal: how soon it is there, and how soon it answers a key."""

import json
import os
import pty
import select
import socket
import subprocess
import termios
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import quantiles

from harness import PATIENCE, Home, median_ms, reply

KEYS, TOKENS_A_SECOND, FOLDERS, FILES = 10_000, 1000, 2000, 50
IDLE_SECONDS = 5
BOX, READY, ESC, CTRL_U = "❯", "/help", "\x1b", "\x15"


class Terminal:
    """A conversation with the binary."""

    def __init__(self, home: Home) -> None:
        self.keys, screen = pty.openpty()
        termios.tcsetwinsize(screen, (40, 120))
        self.launched = time.perf_counter()
        self.process = subprocess.Popen(
            # The message box reads keys from the controlling terminal.
            ["setsid", "--ctty", home.binary],
            cwd=home.folder,
            env=home.environment | {"TERM": "xterm-256color"},
            stdin=screen,
            stdout=screen,
            stderr=screen,
        )
        os.close(screen)

    def wait_for(self, text: str) -> None:
        shown = b""
        while text.encode() not in shown:
            if not select.select([self.keys], [], [], PATIENCE)[0]:
                raise SystemExit(f"never saw `{text}` after {shown[-500:]!r}")
            shown = shown[-500:] + os.read(self.keys, 1 << 16)

    def press(self, keys: str, until: str) -> float:
        """The time from the keys to the text `until`."""
        while select.select([self.keys], [], [], 0)[0]:
            os.read(self.keys, 1 << 16)
        began = time.perf_counter()
        os.write(self.keys, keys.encode())
        self.wait_for(until)
        return time.perf_counter() - began

    def memory_mb(self) -> float:
        return int(Path(f"/proc/{self.process.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6

    def busy_seconds(self) -> float:
        threads = Path(f"/proc/{self.process.pid}/task").glob("*/schedstat")
        return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


@contextmanager
def at_prompt(home: Home, sign: str = READY) -> Iterator[Terminal]:
    """The box is there before the session is ready."""
    terminal = Terminal(home)
    try:
        terminal.wait_for(sign)
        yield terminal
    finally:
        terminal.process.kill()
        terminal.process.wait()
        os.close(terminal.keys)
        # What was typed would come back in the next conversation.
        for draft in home.folder.glob(".local/state/*/drafts/*"):
            draft.unlink()


def stream(connection: socket.socket, enough: threading.Event) -> None:
    """Sends a word for each token, in paragraphs, until there is `enough` or the binary hangs up."""

    def send(delta: dict[str, str], finish: str | None = None) -> None:
        connection.sendall(f"data: {json.dumps({'choices': [{'delta': delta, 'finish_reason': finish}]})}\n\n".encode())

    with connection, suppress(OSError):
        connection.sendall(b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n")
        began, sent = time.perf_counter(), 0
        while not enough.wait(began + sent / TOKENS_A_SECOND - time.perf_counter()):
            sent += 1
            send({"content": f"word{sent}" + (" " if sent % 80 else "\n\n")})
        send({}, "stop")


def begin_reply(home: Home, terminal: Terminal) -> threading.Event:
    enough = threading.Event()
    terminal.press("go\r", "go")
    threading.Thread(target=stream, args=(home.take_request()[0], enough), daemon=True).start()
    terminal.wait_for("word200")
    return enough


def launch(home: Home, runs: int) -> None:
    shown, ready = [], []
    for _ in range(runs + 2):
        with at_prompt(home) as terminal:
            ready.append(time.perf_counter() - terminal.launched)
        with at_prompt(home, BOX) as terminal:
            terminal.press("あ", "あ")
            shown.append(time.perf_counter() - terminal.launched)
    print(f"launch to a prompt that shows a key: {median_ms(shown[2:]):.1f} ms")
    print(f"launch to a session that is ready: {median_ms(ready[2:]):.1f} ms")
    with at_prompt(home) as terminal:
        time.sleep(1)
        before = terminal.busy_seconds()
        time.sleep(IDLE_SECONDS)
        busy = terminal.busy_seconds() - before
        print(f"an idle prompt: {terminal.memory_mb():.1f} MB, and {busy * 1e3:.1f} ms of CPU in {IDLE_SECONDS} s")


def typing(home: Home) -> None:
    # No two are alike, so the first sight of one is its echo.
    keys = [chr(0x4E00 + number) for number in range(KEYS)]
    with at_prompt(home) as terminal:
        enough = begin_reply(home, terminal)
        times = [terminal.press(key, key) for key in keys]
        terminal.press("\r", "steering")
        enough.set()
        # The binary must be able to draw while we wait for its request.
        showing = threading.Thread(target=terminal.wait_for, args=("Noted",))
        showing.start()
        connection, body = home.take_request()
        reply(connection, {"content": "Noted"}, "stop")
        showing.join()
    if "".join(keys) not in json.dumps(json.loads(body), ensure_ascii=False):
        raise SystemExit("the next request lacks some of the keys")
    worst = quantiles(times, n=100)[-1] * 1e3
    print(f"a key while a reply streams: {median_ms(times):.1f} ms, {worst:.1f} ms at the 99th percentile")
    print(f"all {KEYS} keys are in the next request")


def stopping(home: Home, runs: int) -> None:
    times = []
    for _ in range(runs):
        with at_prompt(home) as terminal:
            begin_reply(home, terminal)
            times.append(terminal.press(ESC, "Stopped"))
    print(f"Esc to a stopped turn: {median_ms(times):.1f} ms, {max(times) * 1e3:.1f} ms at the most")


def finding(home: Home, runs: int) -> None:
    for number in range(FOLDERS):
        for index in range(FILES):
            home.write(f"part{number // 40}/module{number}/file{index}.txt", "")
    with at_prompt(home) as terminal:
        first = terminal.press("@module1999/file49.", "part49/module1999/file49.txt")
        times = []
        for number in range(1000, 1000 + runs):
            terminal.press(f"{CTRL_U}あ ", "あ")
            times.append(terminal.press(f"@mod{number}fi7.", f"module{number}/file7.txt"))
    print(f"`@` among {FOLDERS * FILES} files: {median_ms(times):.1f} ms; {first * 1e3:.0f} ms at first, to list them")


def measure(binary: Path, folder: Path, runs: int) -> None:
    home = Home(binary, folder / "terminal")
    launch(home, runs)
    stopping(home, runs)
    finding(Home(binary, folder / "many files"), runs)
    typing(home)
