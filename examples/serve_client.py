"""Gives a running `serve` one task. Usage: serve_client.py ws://127.0.0.1:3284/acp TASK"""

import asyncio
import os
import sys
from typing import Any, cast

import acp
from acp.schema import AgentMessageChunk, AllowedOutcome, RequestPermissionResponse, TextContentBlock, ToolCallUpdate
from acp.ws.client import create_websocket_stream


class Printer:
    async def session_update(self, session_id: str, update: object, **_: Any) -> None:
        if isinstance(update, AgentMessageChunk) and isinstance(update.content, TextContentBlock):
            print(update.content.text, end="", flush=True)

    async def request_permission(self, tool_call: ToolCallUpdate, **_: Any) -> RequestPermissionResponse:
        choice = "allow_once" if tool_call.kind == "read" else "reject_once"
        return RequestPermissionResponse(outcome=AllowedOutcome(outcome="selected", option_id=choice))


async def main(address: str, task: str) -> None:
    socket = await create_websocket_stream(address, headers={"X-Secret-Key": os.environ["SECRET"]})
    agent = acp.connect_to_agent(cast(acp.Client, Printer()), socket)
    await agent.initialize(protocol_version=acp.PROTOCOL_VERSION)
    session = await agent.new_session(cwd=os.getcwd(), mcp_servers=[])
    await agent.prompt(session_id=session.session_id, prompt=[TextContentBlock(type="text", text=task)])
    await agent.close()


asyncio.run(main(*sys.argv[1:]))
