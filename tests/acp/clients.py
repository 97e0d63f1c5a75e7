"""acpx and the official Python SDK each go through a tool call, a refusal, a cancel and a reload, and every message of
the agent's is checked against ACP's schema. `run.sh` starts this with the binary and the schema."""

import asyncio
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, cast

import acp
import jsonschema
from acp.client.connection import ClientSideConnection
from acp.connection import StreamEvent
from acp.http.client import create_http_stream
from acp.schema import AllowedOutcome, RequestPermissionResponse, TextContentBlock
from acp.ws.client import create_websocket_stream

Message = dict[str, Any]
BINARY, DEFINITIONS = sys.argv[1], json.loads(Path(sys.argv[2]).read_text())["$defs"]
SECRET = "a-secret-of-the-tests"


class Model(BaseHTTPRequestHandler):
    """`write NAME` makes a plan and a file, and `stall` begins a reply that never ends."""

    def do_GET(self) -> None:
        self.answer("application/json", json.dumps({"data": [{"id": "small"}, {"id": "large"}]}))

    def do_POST(self) -> None:
        messages = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"]
        task = json.dumps(messages[-1]["content"]).split("TASK ")[-1].replace('"', " ").replace("\\", " ").split()
        delta: Message = {"reasoning_content": "Thinking", "content": "Finished"}
        if task[0] == "write":
            calls = {"todo__todo_write": {"content": "- [ ] one"}, "write": {"path": task[1], "content": "text\n"}}
            functions = [{"name": name, "arguments": json.dumps(arguments)} for name, arguments in calls.items()]
            delta = {"tool_calls": [{"index": at, "id": "", "function": it} for at, it in enumerate(functions)]}
        choice = {"index": 0, "delta": delta, "finish_reason": None if task[0] == "stall" else "stop"}
        self.answer("text/event-stream", f"data: {json.dumps({'choices': [choice]})}\n\n")
        if task[0] == "stall":
            STALLED.set()
            self.rfile.read()

    def answer(self, kind: str, body: str) -> None:
        self.wfile.write(f"HTTP/1.0 200 OK\r\nContent-Type: {kind}\r\n\r\n{body}".encode())


STALLED = threading.Event()


def validate(name: str, traffic: list[Message]) -> None:
    """`traffic` has both sides' messages, in order. A reply belongs to the latest open request with its id."""
    waiting: list[Message] = []
    kinds = set()
    for message in traffic:
        assert message["jsonrpc"] == "2.0" and "error" not in message, message
        if "method" in message:
            method, body, ending = message["method"], message["params"], ("Request", "Notification")
            waiting += [message] if "id" in message else []
        else:
            request = next(it for it in reversed(waiting) if it["id"] == message["id"])
            waiting.remove(request)
            method, body, ending = request["method"], message["result"], ("Response", "Response")
        [kind] = [key for key, it in DEFINITIONS.items() if it.get("x-method") == method and key.endswith(ending)]
        jsonschema.Draft202012Validator({"$ref": f"#/$defs/{kind}", "$defs": DEFINITIONS}).validate(body)
        kinds.add(body["update"]["sessionUpdate"] if kind == "SessionNotification" else kind)
    assert kinds >= {"tool_call", "tool_call_update", "plan", "RequestPermissionRequest", "PromptResponse"}, kinds
    print(f"{name}: {len(traffic)} valid messages of {len(kinds)} kinds")


class Editor:
    def __init__(self) -> None:
        self.choice = "allow_once"
        self.traffic: list[Message] = []

    async def session_update(self, **_: Any) -> None:
        pass

    async def request_permission(self, **_: Any) -> RequestPermissionResponse:
        return RequestPermissionResponse(outcome=AllowedOutcome(outcome="selected", option_id=self.choice))

    def observe(self, event: StreamEvent) -> None:
        self.traffic.append(event.message)


async def converse(name: str, agent: ClientSideConnection, editor: Editor, folder: Path) -> None:
    await agent.initialize(protocol_version=acp.PROTOCOL_VERSION)
    session = (await agent.new_session(cwd=str(folder), mcp_servers=[])).session_id

    async def prompt(task: str) -> str:
        return (
            await agent.prompt(session_id=session, prompt=[TextContentBlock(type="text", text=f"TASK {task}")])
        ).stop_reason

    assert await prompt(f"write {name}") == "end_turn" and (folder / name).read_text() == "text\n"
    editor.choice = "reject_once"
    assert await prompt("write refused") == "end_turn" and not (folder / "refused").exists()
    STALLED.clear()
    stalling = asyncio.create_task(prompt("stall"))
    await asyncio.to_thread(STALLED.wait)
    await agent.cancel(session_id=session)
    assert await stalling == "cancelled"
    await agent.set_session_mode(session_id=session, mode_id="chat")
    await agent.set_config_option(session_id=session, config_id="model", value="large")
    await agent.close_session(session_id=session)
    assert session in [it.session_id for it in (await agent.list_sessions(cwd=str(folder))).sessions]
    before = len(editor.traffic)
    await agent.load_session(session_id=session, cwd=str(folder), mcp_servers=[])
    assert json.dumps(editor.traffic[before:]).count("TASK ") == 3 + 1, "three prompts, and the title"
    assert await prompt("again") == "end_turn"
    validate(name, editor.traffic)


@contextmanager
def serving(env: dict[str, str]) -> Iterator[str]:
    command = [BINARY, "serve", "--port", "0", "--until-stdin-closes"]
    with subprocess.Popen(command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout
        yield server.stdout.readline().strip() + "/acp"


async def python_sdk(env: dict[str, str], folder: Path) -> None:
    editor = Editor()
    child = acp.spawn_agent_process(cast(acp.Client, editor), BINARY, "acp", env=env, observers=[editor.observe])
    async with child as (agent, _):
        await converse("stdio", agent, editor, folder)
    with serving(env) as address:
        socket, headers = address.replace("http", "ws"), {"X-Secret-Key": SECRET}
        streams = {
            "http": create_http_stream(address, headers=headers),
            "websocket": await create_websocket_stream(socket, headers=headers),
        }
        for name, stream in streams.items():
            editor = Editor()
            agent = acp.connect_to_agent(cast(acp.Client, editor), stream, observers=[editor.observe])
            await converse(name, agent, editor, folder)
            await agent.close()
        example = [sys.executable, str(Path(__file__).parents[2] / "examples/serve_client.py"), socket, "TASK write no"]
        printed = await asyncio.to_thread(subprocess.check_output, example, env=env | {"SECRET": SECRET}, cwd=folder)
        assert printed == b"Finished" and not (folder / "no").exists()


def acpx(env: dict[str, str], folder: Path) -> None:
    traffic: list[Message] = []

    def start(*args: str) -> subprocess.Popen[str]:
        command = ["acpx", "--agent", f"{BINARY} acp", "--format", "json", "--ttl", "1", *args]
        return subprocess.Popen(
            command, env=env, cwd=folder, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True
        )

    def finish(process: subprocess.Popen[str]) -> str:
        output = process.communicate()[0]
        traffic.extend(message for message in map(json.loads, output.splitlines()) if "jsonrpc" in message)
        return output

    finish(start("sessions", "new"))
    assert '"end_turn"' in finish(start("--approve-all", "prompt", "TASK write acpx")) and (folder / "acpx").exists()
    assert '"reject_once"}' in finish(start("--deny-all", "exec", "TASK write refused"))
    assert not (folder / "refused").exists()
    # The process that holds the agent ends when it has been idle for a second, and would drop a prompt that came just
    # then. Once it is gone, acpx has to take the session up again.
    while "pid" in json.loads(finish(start("status"))):
        time.sleep(0.5)
    STALLED.clear()
    stalling = start("prompt", "TASK stall")
    while not STALLED.wait(0.5):
        assert stalling.poll() is None, finish(stalling)
    finish(start("cancel"))
    output = finish(stalling)
    assert '"cancelled"' in output and ('"session/load"' in output or '"session/resume"' in output), output
    finish(start("sessions", "close"))
    validate("acpx", traffic)


def main() -> None:
    model = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=model.serve_forever, daemon=True).start()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        folder = Path(home, "work").resolve()
        folder.mkdir()
        Path(home, ".config/brant").mkdir(parents=True)
        Path(home, ".config/brant/config.yaml").write_text("extensions: {todo: true}")
        settings = {"DISABLE_KEYRING": "1", "OFFLINE": "1", "PROVIDER": "openai", "MODEL": "small", "MODE": "approve"}
        env = {f"BRANT_{name}": value for name, value in (settings | {"SERVER__SECRET_KEY": SECRET}).items()}
        env |= {"PATH": os.environ["PATH"], "HOME": home, "OPENAI_HOST": f"http://127.0.0.1:{model.server_port}"}
        asyncio.run(python_sdk(env, folder))
        acpx(env, folder)


main()
