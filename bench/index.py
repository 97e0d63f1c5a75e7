"""Indexes of plugins: a sync into an empty home, a search of a large catalogue, and what they add to a launch."""

import hashlib
import json
import shutil
from pathlib import Path
from typing import Any

from harness import UNSTORED, Home, compare, median_ms
from installed import REPOSITORY

LOCKED = 20
LISTED = 10_000
# A library of about the size that a provider in Rust has.
LIBRARY_BYTES = 1 << 20
LAUNCHES = 100


def plugin(home: Home, *args: str | Path) -> tuple[float, bytes]:
    return home.command(home.binary, "plugin", *map(str, args))


def hashes(home: Home) -> dict[str, str]:
    rows = json.loads(plugin(home, "list", "--format", "json")[1])
    return {row["name"]: row["hash"] for row in rows if row["source"] == "installed"}


def build(vendor: Home) -> bytes:
    """The tests' plugin in C, which passes the check that `publish` runs."""
    about = "A gateway to some models, with a key and an address of its own"
    manifest = {
        "name": "bench-000",
        "version": "1.0.0",
        "description": about,
        "interfaces": ["provider/1"],
        "needs": {"services": ["http"], "hosts": ["127.0.0.1:1"]},
        "providers": [{"id": "bench-000", "description": about, "default_model": "version"}],
    }
    texts = {"MANIFEST": json.dumps(manifest), "VERSION": "1.0.0", "SCHEMA": "{}"}
    texts |= dict.fromkeys(["MARKER", "FAULT", "FAULT_AT"], "")
    defines = ["-DABI=1", *(f"-D{name}={json.dumps(text)}" for name, text in texts.items())]
    source = str(REPOSITORY / "tests/plugins/unruly.c")
    vendor.command("cc", "-shared", "-fPIC", f"-I{REPOSITORY}/sdk/include", *defines, source, "-o", "template.so")
    return (vendor.folder / "template.so").read_bytes()


def publish(vendor: Home, index: Path) -> list[str]:
    template = build(vendor).ljust(LIBRARY_BYTES, b"\0")
    names = [f"bench-{number:03}" for number in range(LOCKED)]
    for name in names:
        (vendor.folder / f"{name}.so").write_bytes(template.replace(b"bench-000", name.encode()))
    plugin(vendor, "keygen", "vendor.key")
    plugin(vendor, "publish", *(f"{name}.so" for name in names), "--to", index, "--key", "vendor.key")
    return names


def enlarge(vendor: Home, index: Path) -> None:
    """Lists the first plugin under many more names. To publish them would run each one's check."""
    blobs = index / "blobs/sha256"

    def read(descriptor: dict[str, Any]) -> Any:
        return json.loads((blobs / descriptor["digest"].removeprefix("sha256:")).read_bytes())

    def store(descriptor: dict[str, Any], content: bytes) -> None:
        digest = hashlib.sha256(content).hexdigest()
        (blobs / digest).write_bytes(content)
        descriptor.update(digest=f"sha256:{digest}", size=len(content))

    tags = json.loads((index / "index.json").read_bytes())
    root = next(entry for entry in tags["manifests"] if "catalogue" in entry["annotations"].values())
    manifest = read(root)
    catalogue = read(manifest["layers"][0])
    releases = catalogue["releases"]
    releases += [{**releases[0], "name": f"listed-{number:05}"} for number in range(LISTED - LOCKED)]
    vendor.write("catalogue.json", json.dumps(catalogue))
    vendor.command("minisign", "-S", "-s", "vendor.key", "-m", "catalogue.json")
    for layer, name in zip(manifest["layers"], ["catalogue.json", "catalogue.json.minisig"], strict=True):
        store(layer, (vendor.folder / name).read_bytes())
    store(root, json.dumps(manifest).encode())
    (index / "index.json").write_text(json.dumps(tags))


def search(home: Home, words: list[str], expected: int, runs: int) -> None:
    results = [plugin(home, "search", *words) for _ in range(runs)]
    if any(output.count(b"\n") != expected for _, output in results):
        raise SystemExit(f"a search for {words} did not find {expected}")
    print(f"a search of {LISTED} plugins that finds {expected}: {median_ms(time for time, _ in results):.1f} ms")


def launch(home: Home) -> float:
    return home.run((), UNSTORED).launch


def measure(binary: Path, folder: Path, runs: int) -> None:
    if not shutil.which("minisign"):
        raise SystemExit("this benchmark needs `minisign`")
    vendor, lead = Home(binary, folder / "vendor"), Home(binary, folder / "lead")
    index, mirror, lock = folder / "index", folder / "mirror", folder / "plugins.lock"
    key = vendor.folder / "vendor.pub"
    names = publish(vendor, index)
    enlarge(vendor, index)
    plugin(lead, "index", "add", "bench", index, "--key", key)
    for name in names:
        plugin(lead, "install", name)
    plugin(lead, "lock", "--file", lock)
    plugin(lead, "mirror", "--file", lock, "--to", mirror)

    times = []
    homes = [Home(binary, folder / f"empty-{run}") for run in range(max(runs, 2))]
    for home in homes:
        times.append(plugin(home, "sync", "--file", lock, "--from", mirror)[0])
        if len(hashes(home)) != LOCKED or hashes(home) != hashes(lead):
            raise SystemExit("a sync gave other hashes")
    print(f"a sync of {LOCKED} plugins of 1 MB from a folder into an empty home: {median_ms(times):.0f} ms")

    print(
        f"fetching a catalogue of {LISTED} from a folder: {plugin(lead, 'search', '--refresh', 'none')[0] * 1000:.0f} ms"
    )
    search(lead, ["listed-0123", "gateway"], 10, runs)
    search(lead, ["gateway"], LISTED, runs)

    bare = Home(binary, folder / "bare")
    compare(f"that index and {LOCKED} plugins from it, at launch", launch, bare, lead, LAUNCHES)
    homes[0].write(".brant/plugins.lock", lock.read_text())
    compare(f"a project's lock of {LOCKED}, at launch", launch, homes[1], homes[0], LAUNCHES)
