"""What an editor needs before it starts the debug adapter."""

from pathlib import Path

from anyio.to_thread import run_sync

from specflow_ls.agents.program import Terminal, own_terminal
from specflow_ls.lsp.questions import ask_variables
from specflow_ls.lsp.server import Server
from specflow_ls.lsp.starting import agree_to_start
from specflow_ls.service.arguments import Argument
from specflow_ls.service.launching import Launch, plan_launch
from specflow_ls.service.start import Plan


class PrepareLaunch(Argument):
    launch: Launch


async def debug_adapter(_: Argument) -> Terminal:
    return own_terminal("Specflow", Path.home(), "dap")


async def prepare_launch(server: Server, argument: PrepareLaunch) -> dict[str, str] | None:
    """The adapter cannot ask a person. Gives the values of the variables, or None if they cancel."""
    plan, values = await run_sync(plan_launch, argument.launch)
    wanted = plan.missing(values) if values else plan.graph.workflow.variables
    if wanted and server.client_can("experimental", "specflow", "ask"):
        if (typed := await ask_variables(server, server.uri_of(plan.path), wanted)) is None:
            return None
        values |= plan.named(typed)

    async def plan_again() -> Plan:
        return (await run_sync(plan_launch, argument.launch))[0]

    return values if plan.missing(values) or await agree_to_start(server, plan, values, plan_again) else None
