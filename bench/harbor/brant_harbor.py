"""Lets Harbor run brant on Terminal-Bench and its other datasets. `docs/performance.md` has the command."""

import json
import shlex
from pathlib import Path
from typing import Any

from harbor.agents.capabilities import AgentCapabilities
from harbor.agents.installed.base import BaseInstalledAgent
from harbor.environments.base import BaseEnvironment
from harbor.models.agent.context import AgentContext

INSTALLED = "/usr/local/bin/brant"
TASK_FILE = "task.txt"
TRAJECTORY_FILE = "trajectory.json"
SESSION = "harbor"
# Harbor's names for providers, where ours differ.
PROVIDERS = {"gemini": "google"}
# The status of a run that met one of brant's limits. What it has done by then is still judged.
AT_LIMIT = 3


class Brant(BaseInstalledAgent):  # type: ignore[misc]  # Harbor ships no types.
    capabilities = AgentCapabilities(atif=True)

    def __init__(self, *args: Any, binary: str, **kwargs: Any) -> None:
        """`binary` is a build that runs in the tasks' containers."""
        super().__init__(*args, **kwargs)
        self.binary = Path(binary).expanduser()

    @staticmethod
    def name() -> str:
        return "brant"

    def get_version_command(self) -> str:
        return f"{INSTALLED} --version"

    def parse_version(self, stdout: str) -> str:
        return stdout.split()[-1]

    async def install(self, environment: BaseEnvironment) -> None:
        await environment.upload_file(self.binary, INSTALLED)
        await self.exec_as_root(environment, f"chmod 755 {INSTALLED} && {INSTALLED} --version")

    async def run(self, instruction: str, environment: BaseEnvironment, context: AgentContext) -> None:
        provider, _, model = (self.model_name or "").partition("/")
        if not model:
            raise ValueError("give the model as PROVIDER/MODEL")
        variables = {
            "BRANT_PROVIDER": PROVIDERS.get(provider, provider),
            "BRANT_MODEL": model,
            "BRANT_DISABLE_KEYRING": "1",
        }
        logs = self.environment_logs_dir
        # From a file, a task is never taken for a slash command, and may be of any length.
        (self.logs_dir / TASK_FILE).write_text(self.render_instruction(instruction))
        await environment.upload_file(self.logs_dir / TASK_FILE, f"/installed-agent/{TASK_FILE}")
        run = f"{INSTALLED} run --name {SESSION} -i /installed-agent/{TASK_FILE} </dev/null 2>&1"
        export = f"{INSTALLED} session export --name {SESSION} --format atif"
        try:
            command = f"{run} | tee {shlex.quote(str(logs / 'brant.txt'))} || test $? = {AT_LIMIT}"
            await self.exec_as_agent(environment, command, env=variables)
        finally:
            # Also after a time-out, as the session is stored while it runs.
            await environment.exec(f"{export} -o {shlex.quote(str(logs / TRAJECTORY_FILE))}", env=variables)

    def populate_context_post_run(self, context: AgentContext) -> None:
        path = self.logs_dir / TRAJECTORY_FILE
        if not path.is_file():
            return
        totals = json.loads(path.read_text())["final_metrics"]
        context.n_input_tokens = totals["total_prompt_tokens"]
        context.n_cache_tokens = totals["total_cached_tokens"]
        context.n_output_tokens = totals["total_completion_tokens"]
        context.cost_usd = totals["total_cost_usd"]
