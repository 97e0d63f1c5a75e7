"""What plugins cost: at launch when they are installed, and for each call when they are isolated."""

import json
import subprocess
from pathlib import Path

from harness import UNSTORED, Home, compare

REPOSITORY = Path(__file__).resolve().parent.parent
PLUGINS = 100
CALLS = 500
# The host asks an extension for a preview, and then calls the tool.
CROSSINGS = 2


def build(folder: Path, name: str) -> Path:
    """`idle.c`, with a manifest of the size that a real provider's has."""
    about = "A gateway to some models, with a key and an address of its own"
    keys = [
        {"name": f"{name}_API_KEY", "description": about, "secret": True, "required": True},
        {"name": f"{name}_HOST", "description": about, "default": "http://127.0.0.1:1"},
    ]
    manifest = {
        "name": name,
        "version": "1.0.0",
        "description": about,
        "interfaces": ["provider/1", "extension/1"],
        "needs": {"services": ["http"], "hosts": [f"${name}_HOST"]},
        "providers": [{"id": name, "description": about, "default_model": "large", "keys": keys}],
        "extensions": [{"id": name, "description": about}],
    }
    library, define = folder / f"{name}.so", f"-DMANIFEST={json.dumps(json.dumps(manifest))}"
    command = ["cc", "-O2", "-shared", "-fPIC", "-Isdk/include", define, "bench/idle.c", "-o", str(library)]
    subprocess.run(command, cwd=REPOSITORY, check=True)
    return library


def install(home: Home, library: Path, *flags: str) -> None:
    home.command(home.binary, "plugin", "install", str(library), *flags)


def startup(binary: Path, folder: Path, runs: int) -> None:
    one, full = Home(binary, folder / "one"), Home(binary, folder / "full")
    library = build(folder, "bench-000")
    template = library.read_bytes()
    install(one, library)
    for number in range(PLUGINS):
        library.write_bytes(template.replace(b"bench-000", b"bench-%03d" % number))
        install(full, library)
    bare = Home(binary, folder / "bare")
    compare(f"{PLUGINS} installed plugins, at launch", lambda home: home.run((), UNSTORED).launch, bare, full, runs)
    # To use one, the host reads what it knows of them all.
    flags = [*UNSTORED, "--with-builtin", "bench-000"]
    compare(f"{PLUGINS - 1} more beside one in use", lambda home: home.run((), flags).launch, one, full, runs)


def per_crossing(home: Home) -> float:
    run = home.run([[("bench__idle", {"n": n}) for n in range(CALLS)]], [*UNSTORED, "--with-builtin", "bench"])
    run.require("did nothing", CALLS)
    return run.turns[0] / CALLS / CROSSINGS


def isolation(binary: Path, folder: Path, runs: int) -> None:
    trusted, isolated = Home(binary, folder / "trusted"), Home(binary, folder / "isolated")
    library = build(folder, "bench")
    install(trusted, library, "--trust")
    install(isolated, library)
    compare("isolation, for each call to a plugin", per_crossing, trusted, isolated, runs)
