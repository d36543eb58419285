"""`specflow mcp`, through the official client."""

from contextlib import asynccontextmanager

from mcp import Client, StdioServerParameters

from tests.support.forking import forked
from tests.support.project import SPECFLOW


class Tools:
    def __init__(self, client):
        self.client = client
        self.used = set()

    async def __call__(self, tool, **arguments):
        result = await self.client.call_tool(f"specflow_{tool}", arguments)
        assert not result.is_error, result.content[0].text
        self.used.add(f"specflow_{tool}")
        return result.structured_content

    async def refusal(self, tool, **arguments):
        result = await self.client.call_tool(f"specflow_{tool}", arguments)
        assert result.is_error, result.structured_content
        return result.content[0].text


@asynccontextmanager
async def connected(project, *flags, **options):
    command, *args = forked(SPECFLOW, "mcp", *flags)
    async with Client(
        StdioServerParameters(command=command, args=args, cwd=project.root, env=project.env), **options
    ) as client:
        yield Tools(client)
