"""Stands between an agent and an ollama server, so that every agent is sampled and counted alike."""

import http.client
import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import urlsplit

MAX_REPLY_TOKENS = 400
NATIVE_CHAT = "/api/chat"
COMPATIBLE_CHAT = "/v1/chat/completions"


@dataclass
class Traffic:
    """What one task has sent to the model."""

    requests: int = 0
    tokens: int = 0
    # Each request, and the reply as the server sent it.
    exchanges: list[dict[str, Any]] = field(default_factory=list)


class Relay(ThreadingHTTPServer):
    def __init__(self, upstream: str, max_requests: int) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.upstream = urlsplit(upstream).netloc
        self.max_requests = max_requests
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.traffic = Traffic()
        threading.Thread(target=self.serve_forever, daemon=True).start()


class Handler(BaseHTTPRequestHandler):
    server: Relay

    def do_GET(self) -> None:
        self.forward(b"")

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["content-length"]))
        if self.path not in (NATIVE_CHAT, COMPATIBLE_CHAT):
            self.forward(body)
            return
        traffic = self.server.traffic
        if traffic.requests >= self.server.max_requests:
            self.send_error(400, "This task has had all its requests")
            return
        traffic.requests += 1
        request = with_fixed_sampling(self.path, json.loads(body))
        reply = self.forward(json.dumps(request).encode())
        traffic.tokens += tokens_in(reply)
        traffic.exchanges.append({"request": request, "reply": reply})

    def forward(self, body: bytes) -> str:
        connection = http.client.HTTPConnection(self.server.upstream)
        connection.request(self.command, self.path, body, {"content-type": "application/json"})
        response = connection.getresponse()
        reply = response.read()
        self.send_response(response.status)
        self.send_header("content-type", response.getheader("content-type", "application/json"))
        self.send_header("content-length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)
        return reply.decode()

    def log_message(self, format: str, *args: object) -> None:
        pass


def with_fixed_sampling(path: str, request: dict[str, Any]) -> dict[str, Any]:
    if path == NATIVE_CHAT:
        request["options"] = (request.get("options") or {}) | {"temperature": 0, "num_predict": MAX_REPLY_TOKENS}
        return request
    request.pop("max_completion_tokens", None)
    if request.get("stream"):
        request["stream_options"] = {"include_usage": True}
    return request | {"temperature": 0, "max_tokens": MAX_REPLY_TOKENS}


def tokens_in(reply: str) -> int:
    """The whole prompt, cached or not, and the reply, as the server counted them."""
    lines = (line.removeprefix("data: ") for line in reply.splitlines())
    total = 0
    for chunk in (json.loads(line) for line in lines if line.startswith("{")):
        total += chunk.get("prompt_eval_count", 0) + chunk.get("eval_count", 0)
        total += (chunk.get("usage") or {}).get("total_tokens", 0)
    return total
