"""One `serve` with many sessions in different folders, all in the midst of a turn at once."""

import http.client
import json
import subprocess
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from agent import peak_memory
from harness import PATIENCE, Home, reply, tool_calls

SESSIONS = 200


class Client:
    """A connection over ACP's streamable HTTP."""

    def __init__(self, address: str) -> None:
        self.address = address
        self.headers = {"X-Secret-Key": "bench-secret", "Content-Type": "application/json"}
        self.posts = http.client.HTTPConnection(address, timeout=PATIENCE)
        self.headers["Acp-Connection-Id"] = self.post("initialize", protocolVersion=1).headers["Acp-Connection-Id"]

    def post(self, method: str, **params: object) -> http.client.HTTPResponse:
        message = {"jsonrpc": "2.0", "id": method, "method": method, "params": params}
        self.posts.request("POST", "/acp", json.dumps(message), self.headers)
        response = self.posts.getresponse()
        response.read()
        self.posts.close()
        return response

    def events(self, session: str = "") -> Iterator[dict[str, Any]]:
        """Reads a stream up to and including its next reply."""
        stream = http.client.HTTPConnection(self.address, timeout=PATIENCE)
        stream.request("GET", "/acp", None, self.headers | {"Accept": "text/event-stream", "Acp-Session-Id": session})
        for line in stream.getresponse():
            if line.startswith(b"data:"):
                yield (message := json.loads(line[5:]))
                if "method" not in message:
                    return


def converse(address: str, folder: Path) -> None:
    folder.mkdir()
    (folder / "name").write_text(folder.name)
    client = Client(address)
    client.post("session/new", cwd=str(folder), mcpServers=[])
    session = list(client.events())[-1]["result"]["sessionId"]
    client.post("session/prompt", sessionId=session, prompt=[{"type": "text", "text": "go"}])
    *updates, last = client.events(session)
    said = [it["params"]["update"] for it in updates if it["params"]["sessionId"] == session]
    texts = [it["content"]["text"] for it in said if it["sessionUpdate"] == "agent_message_chunk"]
    if len(said) != len(updates) or texts != [folder.name] or last["result"] != {"stopReason": "end_turn"}:
        raise SystemExit(f"{folder.name} heard {updates} and {last}")


def answer(home: Home) -> None:
    """Answers nobody until all have asked: first with a command, and then with what it printed."""
    for connection, _ in [home.take_request() for _ in range(SESSIONS)]:
        reply(connection, {"tool_calls": tool_calls(0, [("shell", {"command": "cat name"})])}, "tool_calls")
    for connection, body in [home.take_request() for _ in range(SESSIONS)]:
        reply(connection, {"content": json.loads(body)["messages"][-1]["content"].strip()}, "stop")


def measure(binary: Path, folder: Path, _runs: int) -> None:
    home = Home(binary, folder / "home")
    home.run()
    home.server.listen(4 * SESSIONS)
    command = [str(binary), "serve", "--port", "0", "--until-stdin-closes"]
    environment = home.environment | {"BRANT_SERVER__SECRET_KEY": "bench-secret"}
    with subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout
        address, began = server.stdout.readline().strip().removeprefix("http://"), time.perf_counter()
        threading.Thread(target=answer, args=[home], daemon=True).start()
        with ThreadPoolExecutor(SESSIONS) as pool:
            list(pool.map(lambda number: converse(address, folder / f"folder-{number}"), range(SESSIONS)))
        took, peak = time.perf_counter() - began, peak_memory(server.pid)
    print(f"{SESSIONS} sessions at once, each with a command: {took:.1f} s, with a peak memory of {peak:.0f} MB")
