"""The commands for workflow tests."""

from typing import Any

from anyio.to_thread import run_sync
from lsprotocol import types
from pydantic import StrictBool

from specflow_ls.lsp.documents import file_of
from specflow_ls.lsp.findings import plain_range
from specflow_ls.lsp.messages import tell
from specflow_ls.lsp.server import Server
from specflow_ls.refusal import Refusal
from specflow_ls.runs.observe import Run
from specflow_ls.runs.saving_cases import save_as_case
from specflow_ls.service.arguments import Argument, OfRun
from specflow_ls.syntax.tree import keys_at
from specflow_ls.text import counted, quoted
from specflow_ls.workspace.layout import is_test_file, workflow_id
from specflow_ls.workspace.suites import Failure, OpenSuite, SuiteResult


class RunTests(Argument):
    uri: str
    cases: list[str] | None = None
    tell: StrictBool | None = None


class SaveTest(OfRun):
    name: str | None = None


async def list_tests(server: Server, _: Argument) -> list[dict[str, Any]]:
    found = []
    for path in sorted({path for workspace in server.workspaces for path in workspace.test_files()}):
        suite = (await run_sync(OpenSuite, server.workspace_of(path), path, server.buffers)).suite
        document = server.closed_document(path, suite.text)
        cases = [
            {"name": name, "range": plain_range(document, suite.span("cases", name))}
            for name in keys_at(suite.root, "cases")
        ]
        found.append({"uri": document.uri, "workflowId": workflow_id(path), "cases": cases})
    return found


async def run_tests(server: Server, argument: RunTests) -> dict[str, Any]:
    if not is_test_file(path := file_of(argument.uri)):
        raise Refusal(f"{quoted(path.name)} is not a test file.")
    workspace, buffers = server.workspace_of(path), server.buffers
    result = await run_sync(lambda: OpenSuite(workspace, path, buffers).run(argument.cases))
    document = server.closed_document(path, result.text)

    def described(failures: list[Failure]) -> list[dict[str, Any]]:
        return [
            {
                "message": one.message,
                "expected": one.expected,
                "actual": one.actual,
                "range": plain_range(document, one.span),
            }
            for one in failures
        ]

    if argument.tell:
        _tell_result(server, result)
    return {
        "errors": described(result.errors),
        "cases": [vars(case) | {"failures": described(case.failures)} for case in result.cases],
        "untaken": [{"nodeId": node, "branch": branch} for node, branch in result.untaken],
    }


async def save_test(server: Server, run: Run, name: str | None) -> dict[str, str]:
    saved = await run_sync(save_as_case, run, name, server.buffers)
    server.spawn(server.show_file(saved.path))
    if saved.warning:
        tell(server, f"The case {quoted(saved.name)} is saved. {saved.warning}", types.MessageType.Warning)
    return {"uri": server.uri_of(saved.path), "name": saved.name}


def _tell_result(server: Server, result: SuiteResult) -> None:
    failed = [case for case in result.cases if case.failures]
    if result.errors or failed:
        why = result.errors[0].message if result.errors else f"{failed[0].name}: {failed[0].failures[0].message}"
        count = f"{len(failed)} of {counted(len(result.cases), 'case')} failed. " * bool(failed)
        tell(server, count + why, types.MessageType.Error)
    else:
        untaken = ", ".join(f"{node}.{branch}" for node, branch in result.untaken)
        tell(server, f"{counted(len(result.cases), 'case')} passed." + f" No case takes: {untaken}" * bool(untaken))
