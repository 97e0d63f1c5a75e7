"""What a live policy adds to a launch and to a tool call, between two builds of one brand."""

import threading
from datetime import UTC, datetime, timedelta
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from gate import CASES, per_call
from harness import UNSTORED, Home, compare

RULES = "{deny: ['shell(git push*)', 'shell(kubectl *)', 'write(/etc/**)'], models: ['bench*']}"
POLICY = f"lowest_version: 1.0.0\nrules: {RULES}\ncases: [{{platforms: [windows], rules: {{modes: [chat]}}}}]\n"


class Site(SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: object) -> None:
        """Requests are not printed."""


def build(vendor: Home, name: str, keys: str) -> Home:
    """A user of a brand with these further keys. It keeps the stock name, so that the usual variables work."""
    vendor.write(f"{name}/brand.yaml", f"name: brant\nversion: 1.0.0\nplugins: [openai, developer]\n{keys}\n")
    vendor.write(f"{name}/policy.pub", (vendor.folder / "policy.pub").read_text())
    vendor.command(vendor.binary, "brand", "build", name, "--out", f"{name}-out")
    user = Home(vendor.folder / f"{name}-out/bin/brant", vendor.folder.with_name(name))
    user.write("src/lib.rs", "// judged\n")
    return user


def launch(home: Home) -> float:
    return home.run(flags=UNSTORED).launch


def launch_with_refresh_due(home: Home) -> float:
    home.write(".local/state/brant/live-policy/fetched", (datetime.now(UTC) - timedelta(hours=1)).isoformat())
    return launch(home)


def measure(binary: Path, folder: Path, runs: int) -> None:
    vendor = Home(binary, folder / "vendor")
    site = ThreadingHTTPServer(("127.0.0.1", 0), partial(Site, directory=str(vendor.folder / "site")))
    threading.Thread(target=site.serve_forever, daemon=True).start()
    vendor.command(binary, "plugin", "keygen", "policy.key")
    url = f"http://127.0.0.1:{site.server_port}/policy.json"
    fixed = build(vendor, "fixed", f"policy: {RULES}")
    live = build(vendor, "live", f"live_policy: {{url: '{url}', keys: [policy.pub]}}")
    vendor.write("live/policy.yaml", POLICY)
    vendor.command(binary, "policy", "publish", "live", "--to", "site", "--key", "policy.key")
    if b"git push" not in live.command(live.binary, "policy", "refresh")[1]:
        raise SystemExit("the live policy is not in force")

    compare("live policy, for a launch", launch, fixed, live, runs)
    compare("live policy, for a launch with a refresh due", launch_with_refresh_due, fixed, live, runs)
    compare(f"live policy, for a call of {CASES[-1][0]}", partial(per_call, CASES[-1]), fixed, live, 1 + runs // 10)
    site.shutdown()
