"""What comes faster than it is read: the output of jobs that nobody looks at, and an MCP server's notes."""

import json
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median

from agent import peak_memory, warm_home
from harness import Call, Home, reply, tool_calls
from terminal import at_prompt

JOBS, JOB_BYTES = 100, 3_000_000
NOTES = 100_000

# Its one tool sends as many notes of progress, or of its log, as it is asked for.
SERVER = """
import json, sys

def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}))

for request in map(json.loads, sys.stdin):
    params = request.get("params", {})
    if request["method"] == "initialize":
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "notes", "version": "1"}}
        send(id=request["id"], result={"protocolVersion": params["protocolVersion"], **about})
    elif request["method"] == "tools/list":
        send(id=request["id"], result={"tools": [{"name": "send", "inputSchema": {"type": "object"}}]})
    elif request["method"] == "tools/call":
        for done in range(params["arguments"]["count"]):
            text = f"step {done}"
            if params["arguments"]["kind"] == "log":
                send(method="notifications/message", params={"level": "info", "data": text})
            else:
                token = params["_meta"]["progressToken"]
                send(method="notifications/progress", params={"progressToken": token, "progress": done, "message": text})
        send(id=request["id"], result={"content": [{"type": "text", "text": "all were sent"}]})
    sys.stdout.flush()
"""


def report(name: str, measure: Callable[[], tuple[float, float]], runs: int) -> None:
    """`measure` gives a time and a peak of memory."""
    figures = [measure() for _ in range(runs)]
    took, peak = median(took for took, _ in figures), median(peak for _, peak in figures)
    print(f"{name}: {took:.1f} s, with a peak memory of {peak:.1f} MB", flush=True)


def unread_jobs(home: Home) -> tuple[float, float]:
    """All jobs print at once, after the last has started. Then two are read, to show that their output was kept."""
    home.command("sh", "-c", "rm -f begin ended; mkfifo begin")
    job = f"read _ <begin; yes {'output ' * 14}| head -c {JOB_BYTES}; echo $((6 * 7))th; echo >>ended"
    release = f"exec 3>begin; yes '' | head -n {JOBS} >&3; until [ $(wc -l <ended) = {JOBS} ]; do sleep 0.1; done"
    replies: list[Sequence[Call]] = [[("shell", {"command": f"{job} # {n}", "timeout_secs": 0})] for n in range(JOBS)]
    replies.append([("shell", {"command": f"touch ended; {release}"})])
    replies += [[("job", {"id": n, "action": "wait"})] for n in (1, JOBS)]
    peaks: list[float] = []
    run = home.run(replies, ["--max-turns", str(len(replies) + 1)], lambda pid: peaks.append(peak_memory(pid)))
    run.require("42th", 2)
    return sum(run.turns[: JOBS + 1]), peaks[0]


def jobs(binary: Path, folder: Path, runs: int) -> None:
    home = warm_home(binary, folder)
    report(f"{JOBS} finished jobs with {JOB_BYTES // 10**6} MB unread each", lambda: unread_jobs(home), runs)


def call_for_notes(kind: str) -> Sequence[Call]:
    return [("notes__send", {"kind": kind, "count": NOTES})]


def in_a_run(home: Home, kind: str) -> tuple[float, float]:
    peaks: list[float] = []
    run = home.run([call_for_notes(kind)], (), lambda pid: peaks.append(peak_memory(pid)))
    run.require("all were sent", 1)
    return run.turns[0], peaks[0]


def answer_prompt(home: Home, pid: int) -> tuple[float, float]:
    """Plays the model for a front end that has been given a prompt."""
    began = reply(home.take_request()[0], {"tool_calls": tool_calls(0, call_for_notes("progress"))}, "tool_calls")
    connection, body = home.take_request()
    figures = time.perf_counter() - began, peak_memory(pid)
    reply(connection, {"content": "finished"}, "stop")
    if b"all were sent" not in body:
        raise SystemExit(f"the call did not succeed: {body[-500:]!r}")
    return figures


def at_a_terminal(home: Home) -> tuple[float, float]:
    with at_prompt(home) as terminal:
        terminal.press("go\r", "go")
        screen = threading.Thread(target=terminal.wait_for, args=["finished"], daemon=True)
        screen.start()
        figures = answer_prompt(home, terminal.process.pid)
        screen.join()
    return figures


def for_a_client_that_does_not_read(home: Home) -> tuple[float, float]:
    pipe = subprocess.PIPE
    with subprocess.Popen([home.binary, "acp"], env=home.environment, stdin=pipe, stdout=pipe, text=True) as agent:
        assert agent.stdin and agent.stdout
        requests, messages = agent.stdin, map(json.loads, agent.stdout)

        def send(method: str, **params: object) -> None:
            message = {"jsonrpc": "2.0", "id": method, "method": method, "params": params}
            print(json.dumps(message), file=requests, flush=True)

        send("initialize", protocolVersion=1)
        send("session/new", cwd=str(home.folder), mcpServers=[])
        session = next(it for it in messages if it.get("id") == "session/new")["result"]["sessionId"]
        send("session/prompt", sessionId=session, prompt=[{"type": "text", "text": "go"}])
        figures = answer_prompt(home, agent.pid)
        if not any(it.get("id") == "session/prompt" for it in messages):
            raise SystemExit("the client was cut off")
    return figures


def notes(binary: Path, folder: Path, runs: int) -> None:
    home = warm_home(binary, folder)
    home.environment["BRANT_MODE"] = "auto"
    home.write("server.py", SERVER)
    server = {"type": "stdio", "enabled": True, "cmd": sys.executable, "args": [str(home.folder / "server.py")]}
    home.write(".config/brant/config.yaml", json.dumps({"extensions": {"notes": {"name": "notes", **server}}}))
    report(f"{NOTES:,} log notes, in a run", lambda: in_a_run(home, "log"), runs)
    report(f"{NOTES:,} progress notes, in a run", lambda: in_a_run(home, "progress"), runs)
    report("the same at a terminal", lambda: at_a_terminal(home), runs)
    report("the same for an ACP client that does not read", lambda: for_a_client_that_does_not_read(home), runs)
