"""How each agent is given one task, with its default tools and an ollama server."""

import json
from collections.abc import Callable
from pathlib import Path

# Arguments, and variables.
Launch = tuple[list[str], dict[str, str]]


def brant(prompt: str, server: str, model: str, _home: Path) -> Launch:
    variables = {"BRANT_PROVIDER": "ollama", "BRANT_MODEL": model, "OLLAMA_HOST": server}
    return ["run", "--quiet", "-t", prompt], variables | {"BRANT_DISABLE_KEYRING": "1", "BRANT_OFFLINE": "1"}


def goose(prompt: str, server: str, model: str, _home: Path) -> Launch:
    variables = {"GOOSE_PROVIDER": "ollama", "GOOSE_MODEL": model, "OLLAMA_HOST": server, "OLLAMA_TIMEOUT": "3600"}
    variables |= {"GOOSE_DISABLE_KEYRING": "1", "GOOSE_TELEMETRY_OFF": "1", "GOOSE_DISABLE_SESSION_NAMING": "true"}
    return ["run", "--quiet", "--with-builtin", "developer", "-t", prompt], variables


def pi(prompt: str, server: str, model: str, home: Path) -> Launch:
    provider = {"baseUrl": f"{server}/v1", "api": "openai-completions", "apiKey": "none", "models": [{"id": model}]}
    provider_file = home / ".pi/agent/models.json"
    provider_file.parent.mkdir(parents=True)
    provider_file.write_text(json.dumps({"providers": {"local": provider}}))
    return ["--provider", "local", "--model", model, "-p", prompt], {"PI_OFFLINE": "1"}


CONTENDERS: dict[str, Callable[[str, str, str, Path], Launch]] = {"brant": brant, "goose": goose, "pi": pi}
