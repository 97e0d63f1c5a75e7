#!/usr/bin/env python3
"""Keeps the snapshot of model facts, and checks the providers' default models against it.

model_facts.py refresh [WHEEL]   rewrites the snapshot from the latest LiteLLM, or from a wheel of it, and checks
model_facts.py check [DATE]      fails if a default retires within 30 days of DATE, by default the snapshot's own
"""

import json
import re
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path
from typing import Any

Json = dict[str, Any]

ROOT = Path(__file__).resolve().parent.parent
SNAPSHOT = ROOT / "host/providers/data/models.tsv"
CATALOGUE = "litellm/model_prices_and_context_window_backup.json"
NOTICE = timedelta(days=30)
COLUMNS = (
    "# providers, model, window, output limit, US dollars for a million tokens of input, of output, read from the"
    " cache and written to it, abilities, efforts, the day it retires, a long prompt's length and prices"
)
COSTS = [
    "input_cost_per_token",
    "output_cost_per_token",
    "cache_read_input_token_cost",
    "cache_creation_input_token_cost",
]
EFFORTS = ["none", "minimal", "low", "medium", "high", "xhigh", "max"]

# The catalogue's name for a provider, and ours.
PROVIDERS = {
    "anthropic": ["anthropic"],
    "azure": ["azure_openai"],
    "azure_ai": ["azure_foundry"],
    "bedrock": ["aws_bedrock"],
    "bedrock_converse": ["aws_bedrock"],
    "cerebras": ["cerebras"],
    "dashscope": ["alibaba"],
    "databricks": ["databricks", "databricks_v2"],
    "deepseek": ["custom_deepseek"],
    "empiriolabs": ["empiriolabs"],
    "fireworks_ai": ["fireworks-ai"],
    "friendliai": ["friendli"],
    "gemini": ["google"],
    "groq": ["groq"],
    "inception": ["inception"],
    "meta": ["meta"],
    "minimax": ["minimax"],
    "mistral": ["mistral"],
    "moonshot": ["moonshot"],
    "novita": ["novita"],
    "nvidia_nim": ["nvidia"],
    "openai": ["openai"],
    "opencode_go": ["opencode_go"],
    "ovhcloud": ["ovhcloud"],
    "perplexity": ["perplexity"],
    "scaleway": ["scaleway"],
    "snowflake": ["snowflake"],
    "together_ai": ["together"],
    "vertex_ai": ["gcp_vertex_ai"],
    "vertex_ai-anthropic_models": ["gcp_vertex_ai"],
    "vertex_ai-language-models": ["gcp_vertex_ai"],
    "xai": ["xai"],
    "zai": ["zai", "zai_coding_plan", "zhipu"],
}


def signed(known: dict[str, bool | None]) -> str:
    """`+name` and `-name`. The catalogue often leaves an ability out, which says nothing."""
    return " ".join(("+" if able else "-") + name for name, able in known.items() if able is not None)


def efforts(entry: Json) -> str:
    if levels := entry.get("reasoning_effort_levels"):
        return signed({level: level in levels for level in EFFORTS})
    return signed({level: entry.get(f"supports_{level}_reasoning_effort") for level in EFFORTS})


def abilities(entry: Json) -> str:
    modalities = entry.get("supported_modalities")
    known = {
        "pictures": entry.get("supports_vision", "image" in modalities if modalities else None),
        "reasoning": entry.get("supports_reasoning"),
        "temperature": entry.get("supports_sampling_params"),
        "adaptive_thinking": entry.get("supports_adaptive_thinking"),
        "chat_completions": False if entry.get("mode") == "responses" else None,
    }
    return signed(known)


def prices(entry: Json, ending: str = "") -> list[str]:
    """For a million tokens."""
    costs = (entry.get(name + ending) for name in COSTS)
    return ["" if cost is None else f"{cost * 1e6:.5g}" for cost in costs]


def long_prompt(entry: Json) -> str:
    for name in entry:
        if found := re.fullmatch(r"input_cost_per_token(_above_(\d+)k_tokens)", name):
            return ",".join([f"{found[2]}000", *prices(entry, found[1])])
    return ""


def columns(entry: Json) -> list[str]:
    limits = [entry.get("max_input_tokens"), entry.get("max_output_tokens")]
    return [
        *(str(int(limit)) if limit else "" for limit in limits),
        *prices(entry),
        abilities(entry),
        efforts(entry),
        entry.get("deprecation_date", ""),
        long_prompt(entry),
    ]


def rows(catalogue: Json) -> Iterator[str]:
    for name, listed in catalogue.items():
        entry: Json = catalogue.get(listed.get("alias_of", name)) or listed
        provider = entry.get("litellm_provider", "")
        if provider not in PROVIDERS or entry.get("mode", "chat") not in ("chat", "responses"):
            continue
        model = name.removeprefix(provider.split("-")[0] + "/").lower()
        # These are prices for one region or one kind of contract, and no name that a request can hold.
        if provider.startswith(("bedrock", "azure")) and "/" in model:
            continue
        yield "\t".join([" ".join(PROVIDERS[provider]), model, *columns(entry)]).rstrip("\t")


def refresh(wheel: Path) -> None:
    with zipfile.ZipFile(wheel) as archive:
        catalogue = json.loads(archive.read(CATALOGUE))
    by_model = {tuple(row.split("\t")[:2]): row for row in rows(catalogue)}
    head = [f"# {date.today()} from LiteLLM {wheel.name.split('-')[1]}, by scripts/model_facts.py", COLUMNS]
    SNAPSHOT.write_text("\n".join([*head, *sorted(by_model.values())]) + "\n", encoding="utf-8")


def retired_defaults(snapshot: list[str], day: date) -> Iterator[str]:
    retirements: dict[str, dict[str, str]] = {}
    for line in snapshot:
        providers, model, *rest = line.split("\t")
        for provider in providers.split():
            retirements.setdefault(provider, {})[model] = rest[8] if len(rest) > 8 else ""
    for manifest in sorted(ROOT.glob("plugins/providers/*/manifest.json")):
        for row in json.loads(manifest.read_text(encoding="utf-8"))["providers"]:
            model = row.get("default_model")
            if not model or row["id"] not in retirements:
                continue
            retires = retirements[row["id"]].get(model.lower())
            place = f"{manifest.relative_to(ROOT)}: {row['id']}'s default, {model},"
            if retires is None:
                yield f"{place} is no longer listed; choose another"
            elif retires and date.fromisoformat(retires) <= day + NOTICE:
                yield f"{place} retires on {retires}; choose another"


def check(day: str | None) -> int:
    made, _, *snapshot = SNAPSHOT.read_text(encoding="utf-8").splitlines()
    problems = list(retired_defaults(snapshot, date.fromisoformat(day or made.split()[1])))
    for problem in problems:
        print(problem, file=sys.stderr)
    return 1 if problems else 0


def main(arguments: list[str]) -> int:
    match arguments:
        case ["refresh"]:
            with tempfile.TemporaryDirectory() as folder:
                download = ["download", "--quiet", "--no-deps", "--only-binary", ":all:", "--dest", folder, "litellm"]
                subprocess.run([sys.executable, "-m", "pip", *download], check=True)
                refresh(next(Path(folder).glob("*.whl")))
            return check(None)
        case ["refresh", wheel]:
            refresh(Path(wheel))
            return check(None)
        case ["check"]:
            return check(None)
        case ["check", day]:
            return check(day)
    print(__doc__, file=sys.stderr)
    return 2


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
