"""Writes, into the folder that is given, the files of registries for npm, pip, cargo and go with one small package."""

import hashlib
import io
import json
import sys
import tarfile
import zipfile
from pathlib import Path

SITE = "http://registry.test"


def put(path: str, contents: str | bytes) -> None:
    file = Path(sys.argv[1], path)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(contents.encode() if isinstance(contents, str) else contents)


def tar(folder: str, files: dict[str, str]) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(f"{folder}/{name}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return packed.getvalue()


def zipped(files: dict[str, str]) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return packed.getvalue()


def npm() -> None:
    about = {"name": "greeting", "version": "1.0.0"}
    package = tar("package", {"package.json": json.dumps(about), "index.js": "module.exports = 'greetings'"})
    put("npm/greeting.tgz", package)
    version = {**about, "dist": {"tarball": f"{SITE}/npm/greeting.tgz", "shasum": hashlib.sha1(package).hexdigest()}}
    put("npm/greeting", json.dumps({**about, "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}}))


def pypi() -> None:
    name = "greeting-1.0-py3-none-any.whl"
    files = {
        "greeting.py": "print('greetings')\ndef main(): pass\n",
        "greeting-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: greeting\nVersion: 1.0\n",
        "greeting-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "greeting-1.0.dist-info/entry_points.txt": "[console_scripts]\ngreeting = greeting:main\n",
        "greeting-1.0.dist-info/RECORD": "",
    }
    put(f"pypi/{name}", zipped(files))
    put("pypi/greeting/index.html", f'<!DOCTYPE html><a href="../{name}">{name}</a>')


def cargo() -> None:
    manifest = '[package]\nname = "greeting"\nversion = "1.0.0"\nedition = "2021"\n'
    crate = tar("greeting-1.0.0", {"Cargo.toml": manifest, "src/lib.rs": 'pub const WORD: &str = "greetings";'})
    put("cargo/files/greeting/1.0.0/download", crate)
    put("cargo/config.json", json.dumps({"dl": f"{SITE}/cargo/files"}))
    checksum = hashlib.sha256(crate).hexdigest()
    entry = {"name": "greeting", "vers": "1.0.0", "deps": [], "features": {}, "cksum": checksum}
    put("cargo/gr/ee/greeting", json.dumps(entry))


def go() -> None:
    module = "example.test/greeting"
    files = {"go.mod": f"module {module}\n", "greeting.go": 'package greeting\nconst Word = "greetings"\n'}
    put(f"go/{module}/@v/list", "v1.0.0\n")
    put(f"go/{module}/@v/v1.0.0.info", '{"Version": "v1.0.0"}')
    put(f"go/{module}/@v/v1.0.0.mod", files["go.mod"])
    put(f"go/{module}/@v/v1.0.0.zip", zipped({f"{module}@v1.0.0/{name}": text for name, text in files.items()}))


npm()
pypi()
cargo()
go()
