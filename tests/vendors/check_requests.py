"""Checks the requests that the provider tests made against the vendors' own SDKs. It needs no key and no network.

mkdir requests
VENDOR_REQUESTS=$PWD/requests cargo test -p brant --test blackbox vendors
python tests/vendors/check_requests.py requests
"""

import base64
import json
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import botocore.session  # type: ignore[import-untyped]
import ollama._types
from anthropic.types.message_create_params import MessageCreateParamsStreaming
from botocore.auth import SigV4Auth  # type: ignore[import-untyped]
from botocore.awsrequest import AWSRequest  # type: ignore[import-untyped]
from botocore.credentials import Credentials  # type: ignore[import-untyped]
from botocore.exceptions import ParamValidationError  # type: ignore[import-untyped]
from botocore.serialize import create_serializer  # type: ignore[import-untyped]
from google.genai import types as genai
from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming
from openai.types.responses.response_create_params import ResponseCreateParamsStreaming
from pydantic import ConfigDict, TypeAdapter

Json = dict[str, Any]

# The secret behind every signature in the tests.
AWS_SECRET = "test-key-123"

# From Anthropic's page on vision, and Google's on the requirements for input files.
MOST_REQUEST_BYTES = {"messages": 32_000_000, "gemini": 20_000_000}
STARTS = {
    "application/pdf": b"%PDF-",
    "image/png": b"\x89PNG",
    "image/jpeg": b"\xff\xd8",
    "image/gif": b"GIF8",
    "image/webp": b"RIFF",
}
TAKE_PDFS = ["chat", "responses", "messages", "gemini", "converse"]


def expect(found: object, wanted: object) -> None:
    if found != wanted:
        raise ValueError(f"{found!r} should be {wanted!r}")


def walk(value: object) -> None:
    """Pydantic checks an `Iterable` only as it is consumed."""
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        for inner in value.values() if isinstance(value, dict) else value:
            walk(inner)


@cache
def adapter(kind: Any) -> TypeAdapter[Any]:
    # A `TypedDict` takes its configuration from what holds it.
    return TypeAdapter(tuple[kind], config=ConfigDict(extra="forbid"))


def chat(body: Json) -> None:
    for message in body["messages"]:
        # DeepSeek's addition, which goes back only to a server that sent it.
        message.pop("reasoning_content", None)
    walk(adapter(CompletionCreateParamsStreaming).validate_python((body,)))


def responses(body: Json) -> None:
    walk(adapter(ResponseCreateParamsStreaming).validate_python((body,)))


def messages(body: Json) -> None:
    # The SDK has dropped this field, which models up to 4.6 still take.
    if body.get("model") == "claude-haiku-4-5":
        body.pop("temperature", None)
    walk(adapter(MessageCreateParamsStreaming).validate_python((body,)))


def vertex_messages(body: Json) -> None:
    expect((body.pop("anthropic_version"), body.get("model")), ("vertex-2023-10-16", None))
    messages({**body, "model": "claude"})


def gemini(body: Json) -> None:
    for content in [*body.pop("contents"), body.pop("systemInstruction")]:
        genai.Content.model_validate_json(json.dumps(content))
    for tool in body.pop("tools", []):
        genai.Tool.model_validate(tool)
    genai.GenerateContentConfig.model_validate_json(
        json.dumps({"continuationToken": body.pop("continuationToken", None)})
    )
    genai.GenerationConfig.model_validate(body.pop("generationConfig"))
    expect(body, {})


def ollama_chat(body: Json) -> None:
    """The SDK lacks a few of the server's fields, and passes over unknown ones, so names are compared here."""
    ollama._types.ChatRequest.model_validate(body)
    expect(body.keys() - ollama._types.ChatRequest.model_fields, {"truncate", "shift"})
    expect(body["options"].keys() - ollama.Options.model_fields, set())
    for message in body["messages"]:
        ollama.Message.model_validate({**message, "images": [{"value": data} for data in message.get("images", [])]})
        expect(message.keys() - ollama.Message.model_fields - {"tool_call_id"}, set())


@cache
def converse_operation() -> Any:
    return botocore.session.get_session().get_service_model("bedrock-runtime").operation_model("ConverseStream")


def converse(body: Json, path: str) -> None:
    parameters = {**body, "modelId": unquote(path.split("/")[2])}
    expect(path, create_serializer("rest-json").serialize_to_request(parameters, converse_operation())["url_path"])


def signature(record: Json) -> None:
    headers = record["headers"]
    key_id, _, region, *_ = headers["authorization"].split("Credential=")[1].split("/")
    signed = {name: value for name, value in headers.items() if name.startswith("x-amz-")}
    request = AWSRequest("POST", f"http://{headers['host']}{record['path']}", signed, record["body"].encode())
    request.context["timestamp"] = headers["x-amz-date"]
    signer = SigV4Auth(Credentials(key_id, AWS_SECRET), "bedrock", region)
    digest = signer.signature(signer.string_to_sign(request, signer.canonical_request(request)), request)
    names = signer.signed_headers(signer.headers_to_sign(request))
    wanted = f"AWS4-HMAC-SHA256 Credential={signer.scope(request)}, SignedHeaders={names}, Signature={digest}"
    expect(headers["authorization"], wanted)


def objects(value: object) -> Iterator[Json]:
    """Every JSON object within `value`, at any depth."""
    if isinstance(value, dict):
        yield value
        yield from objects(list(value.values()))
    elif isinstance(value, list):
        for inner in value:
            yield from objects(inner)


def files(history: object) -> Iterator[tuple[str, str]]:
    """The media type and the base64 of each file, in any of the formats. Ollama names no type."""
    for block in objects(history):
        for key in ("url", "image_url", "file_data"):
            if isinstance(block.get(key), str) and (found := re.match("data:(.*?);base64,", block[key])):
                yield found[1], block[key][found.end() :]
        if block.get("type") == "base64":
            yield block["media_type"], block["data"]
        if "inlineData" in block:
            yield block["inlineData"]["mimeType"], block["inlineData"]["data"]
        for key, family in (("image", "image"), ("document", "application")):
            if key in block:
                yield f"{family}/{block[key]['format']}", block[key]["source"]["bytes"]
        for data in block.get("images", []):
            yield "image/png", data


def at_most(found: int, most: int, what: str) -> None:
    if found > most:
        raise ValueError(f"{found} {what} are over the limit of {most}")


def converse_documents(messages: list[Json]) -> None:
    """The rules that botocore's model states only in its descriptions of `Message` and `DocumentBlock`."""
    names = []
    for message in messages:
        kinds = Counter(key for block in message["content"] for key in block)
        at_most(kinds["image"], 20, "images")
        at_most(kinds["document"], 5, "documents")
        if kinds["document"]:
            expect((message["role"], kinds["text"] > 0), ("user", True))
        names += [block["document"]["name"] for block in message["content"] if "document" in block]
    expect([name for name in names if not re.fullmatch(r"(?:[A-Za-z0-9()\[\]-]+ ?)+", name)], [])
    expect(len(set(names)), len(names))


def attachments(record: Json) -> list[str]:
    """Holds a request's files to the limits that the types leave out. Names the kinds of file that it has."""
    wire, body = record["format"], json.loads(record["body"])
    history = body.get("messages") or body.get("contents") or body["input"]
    if wire in MOST_REQUEST_BYTES:
        at_most(len(record["body"].encode()), MOST_REQUEST_BYTES[wire], "bytes of request")
    if wire == "converse":
        converse_documents(history)
    kinds = set()
    for media_type, data in files(history):
        contents = base64.b64decode(data, validate=True)
        expect(contents[: len(STARTS[media_type])], STARTS[media_type])
        is_picture = media_type.startswith("image/")
        if wire == "converse":
            at_most(len(contents), 3_750_000 if is_picture else 4_500_000, f"bytes of {media_type}")
        if is_picture and wire.endswith("messages"):
            at_most(len(data), 5 << 20, "bytes of a picture's base64")
        if not is_picture and contents.rstrip().endswith(b"%%EOF"):
            kinds.add(f"{wire} with a PDF")
        if is_picture and len(contents) > 3_000_000:
            kinds.add(f"{wire} with a large picture")
    return sorted(kinds)


CHECKS: dict[str, Callable[[Json], None]] = {
    "chat": chat,
    "responses": responses,
    "messages": messages,
    "vertex-messages": vertex_messages,
    "gemini": gemini,
    "ollama": ollama_chat,
}


def check(record: Json) -> list[str]:
    """Gives the names of the checks that a request has passed."""
    body = json.loads(record["body"])
    if record["format"] != "converse":
        CHECKS[record["format"]](body)
        return [record["format"]]
    converse(body, record["path"])
    if record["headers"]["authorization"].startswith("Bearer "):
        return ["converse"]
    signature(record)
    return ["converse", "signature"]


def main(folder: Path) -> int:
    passed: Counter[str] = Counter()
    failures = []
    for path in sorted(folder.glob("*.json")):
        try:
            record = json.loads(path.read_text(encoding="utf-8"))
            passed.update(check(record) + attachments(record))
        except (ValueError, KeyError, ParamValidationError) as error:
            failures.append(f"{path}: {str(error)[:2000]}")
    wanted = [*CHECKS, "converse", "signature"]
    wanted += [f"{wire} with a PDF" for wire in TAKE_PDFS]
    wanted += [f"{wire} with a large picture" for wire in [*TAKE_PDFS, "ollama"]]
    failures += [f"nothing passed as {name}" for name in wanted if not passed[name]]
    print("passed:", ", ".join(f"{count} {name}" for name, count in sorted(passed.items())))
    for failure in failures:
        print(failure, file=sys.stderr)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
