"""Puts the tools on the wire."""

import inspect
import json
from collections.abc import Callable
from functools import partial
from typing import Any

from mcp import MCPError, types
from mcp.server import Server
from mcp.server.stdio import stdio_server

from specflow_ls import __version__
from specflow_ls.conversations.asking import Ask
from specflow_ls.engine.events import Permissions
from specflow_ls.mcp.attempts import Attempts
from specflow_ls.mcp.authoring import Authoring, guide
from specflow_ls.mcp.consenting import Consenting
from specflow_ls.mcp.going_back import GoingBack
from specflow_ls.mcp.running import Running
from specflow_ls.mcp.tools import Tool
from specflow_ls.mcp.waiting import Waits
from specflow_ls.refusal import Refusal
from specflow_ls.service.arguments import read_argument
from specflow_ls.text import quoted, suggestion
from specflow_ls.workspace.layout import Workspace

_GUIDE = types.Resource(
    uri="specflow://guide",
    name="guide",
    description="How to write and test a Specflow workflow.",
    mime_type="text/markdown",
)
_INSTRUCTIONS = f"Specflow runs YAML workflows on coding agents. Read {_GUIDE.uri} before you write one."


async def serve(workspace: Workspace, permissions: Permissions, note: Callable[[str], None], ask: Ask | None) -> None:
    """`ask` reaches the person without the client."""
    waits, consenting = Waits(), Consenting(ask)
    offered = (
        *Authoring(workspace).tools,
        *Running(workspace, permissions, note, waits).tools,
        *Attempts(workspace, permissions, note, waits).tools,
        *GoingBack(workspace, permissions, note).tools,
    )
    tools = {f"specflow_{tool.name}": tool for tool in offered}

    async def list_tools(*_: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_described(name, tool) for name, tool in tools.items()])

    async def call_tool(
        context: Any, params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        if (tool := tools.get(params.name)) is None:
            raise MCPError(
                types.INVALID_PARAMS, f"There is no tool {quoted(params.name)}. {suggestion(params.name, tools)}"
            )
        try:
            argument = read_argument(tool.argument, params.arguments, params.name)
            result = await consenting.call(partial(tool.call, argument), context, params)
        except (Refusal, OSError, UnicodeError) as refusal:
            return types.CallToolResult(content=[types.TextContent(text=str(refusal))], is_error=True)
        if isinstance(result, types.InputRequiredResult):
            return result
        return types.CallToolResult(
            content=[types.TextContent(text=json.dumps(result, ensure_ascii=False))], structured_content=result
        )

    async def list_resources(*_: Any) -> types.ListResourcesResult:
        return types.ListResourcesResult(resources=[_GUIDE])

    async def read_resource(_: Any, params: types.ReadResourceRequestParams) -> types.ReadResourceResult:
        if params.uri != _GUIDE.uri:
            raise MCPError(types.INVALID_PARAMS, f"There is only the resource {_GUIDE.uri}.")
        return types.ReadResourceResult(
            contents=[types.TextResourceContents(uri=_GUIDE.uri, mime_type=_GUIDE.mime_type, text=guide())]
        )

    server: Server[Any] = Server(
        "specflow",
        version=__version__,
        instructions=_INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_resources=list_resources,
        on_read_resource=read_resource,
    )
    try:
        async with stdio_server() as (received, sent):
            await server.run(received, sent, server.create_initialization_options())
    finally:
        waits.end_all()


def _described(name: str, tool: Tool) -> types.Tool:
    schema = tool.argument.model_json_schema()
    return types.Tool(
        name=name,
        description=inspect.cleandoc(tool.argument.__doc__ or ""),
        input_schema={
            "type": "object",
            "properties": _plain(schema["properties"], schema),
            "required": schema.get("required", []),
        },
        annotations=types.ToolAnnotations(read_only_hint=tool.only_reads),
    )


def _plain(fields: dict[str, Any], whole: dict[str, Any]) -> dict[str, Any]:
    """Without `$ref` and nullable types, which some models' APIs refuse."""

    def field(about: dict[str, Any]) -> dict[str, Any]:
        about = (
            whole["$defs"][about["$ref"].rpartition("/")[2]] if "$ref" in about else about | about.get("anyOf", [{}])[0]
        )
        about = {key: value for key, value in about.items() if key not in ("anyOf", "title") and value is not None}
        inner = {"items": field(about["items"])} if "items" in about else {}
        return about | inner | ({"properties": _plain(about["properties"], whole)} if "properties" in about else {})

    return {name: field(about) for name, about in fields.items()}
