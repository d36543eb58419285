"""The tools that read, write, check and test workflows."""

import os
from contextlib import suppress
from pathlib import Path

from pydantic import Field

from specflow_ls.checks.analysis import analyse
from specflow_ls.mcp.draft_files import check_named_files, check_readable, place_of_prompt
from specflow_ls.mcp.tools import Paged, Replacement, Result, Tool, page, rows
from specflow_ls.refusal import Refusal
from specflow_ls.runs.masked_text import MaskedText
from specflow_ls.service.arguments import Argument
from specflow_ls.side_files import check_side_file
from specflow_ls.syntax.parse import MAX_BYTES, TOO_LARGE
from specflow_ls.syntax.replacing import replaced
from specflow_ls.text import listed, one_line, quoted, suggestion
from specflow_ls.workflow.secrets import inherited_secrets
from specflow_ls.workspace import library
from specflow_ls.workspace.agent_files import read_agents, readable
from specflow_ls.workspace.bundled import bundled_workflows, fitted, tests_of
from specflow_ls.workspace.called_files import workflows_from_elsewhere
from specflow_ls.workspace.finding_places import Placed, placed_findings
from specflow_ls.workspace.layout import Workspace, absolute, is_workflow, workflow_id
from specflow_ls.workspace.prompt_files import prompt_path, read_prompt_file
from specflow_ls.workspace.prompt_users import named_prompts
from specflow_ls.workspace.skills import known_skills
from specflow_ls.workspace.suites import Failure, OpenSuite
from specflow_ls.workspace.workflow_files import analyse_file, facts_for, read_workflow_text
from specflow_ls.workspace.workflow_listing import describe_workflow
from specflow_ls.workspace.writing import replace_file

_ID = Field(description="A workflow's id, or its path in the workspace.")
_NEW_ID = Field(description='Starts with a letter, and has only a-z, 0-9 and "-".')
_PROMPT_FILES = "The texts of prompt files, by the names in `promptFile`, such as prompts/ID/plan.md."


class ListWorkflows(Paged):
    """Lists the workflows, with their variables' schemas and their outputs, and the skills that a prompt can call."""


class ReadWorkflow(Paged):
    """Gives a workflow's YAML. With no id it gives the authoring guide: read that before you write a workflow."""

    id: str | None = Field(None, description="A workflow's id or path, or one of its `testFiles`.")
    prompt_file: str | None = Field(None, description="Give this one of the workflow's `promptFiles` instead.")


class WriteWorkflow(Argument):
    """Writes a local draft, and returns its findings. It is stored even with errors, so fix them with another call.

    To change a draft that is there, read it first. To change a shared workflow, fork it.
    """

    id: str = _NEW_ID
    content: str | None = Field(None, description="The whole YAML.")
    edits: list[Replacement] = Field([], description="In place of `content`: changes to the draft that is there.")
    tests: str | None = Field(None, description="The YAML of the draft's test file.")
    prompt_files: dict[str, str] = Field({}, description=_PROMPT_FILES)


class ForkWorkflow(Argument):
    """Copies a workflow, with its tests and prompt files, to a new local draft."""

    id: str = _ID
    new_id: str = _NEW_ID


class ValidateWorkflow(Paged):
    """Checks a stored workflow, or a text without storing it."""

    id: str | None = Field(None, description="A workflow's id, or its path in the workspace.")
    content: str | None = None
    prompt_files: dict[str, str] = Field({}, description=f"With `content`. {_PROMPT_FILES}")


class TestWorkflow(Paged):
    """Runs a workflow's tests on the real scheduler. No agent or command starts."""

    id: str = _ID
    tests: str | None = Field(None, description="The YAML of a test file to run in place of the stored ones.")


class ListAgents(Argument):
    """Lists the agents that a session's `agentServerId` can name, with their modes and options if those are known."""


def guide() -> str:
    return Path(__file__).with_name("guide.md").read_text("utf-8")


def workflow_in(workspace: Workspace, name: str) -> Path:
    """Never a file that is no workflow, or one outside the workspace unless it is bundled."""
    if not {*name} & {*"/\\.\0"}:
        is_bundled = name in bundled_workflows() and name not in map(workflow_id, workspace.workflows())
        return bundled_workflows()[name] if is_bundled else workspace.workflow_called(name)
    path = absolute(workspace.root / name.replace("\0", ""))
    if not (path.is_relative_to(workspace.root) and is_workflow(path) and path.is_file()):
        raise Refusal(f"{quoted(name)} is neither the id nor the path of a workflow in this workspace.")
    return path


def _masked(text: str) -> MaskedText:
    return MaskedText(text, inherited_secrets(os.environ))


class Authoring:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._seen: dict[Path, str] = {}  # each file as the model last had it, which alone it may overwrite
        self.tools = [
            Tool("list_workflows", ListWorkflows, self._list, only_reads=True),
            Tool("read_workflow", ReadWorkflow, self._read, only_reads=True),
            Tool("write_workflow", WriteWorkflow, self._write),
            Tool("fork_workflow", ForkWorkflow, self._fork),
            Tool("validate_workflow", ValidateWorkflow, self._validate, only_reads=True),
            Tool("test_workflow", TestWorkflow, self._test, only_reads=True),
            Tool("list_agents", ListAgents, self._agents, only_reads=True),
        ]

    def _list(self, argument: ListWorkflows) -> Result:
        workspace, agents = self._workspace, read_agents(self._workspace)

        listing = rows("workflows", workspace.workflows(), argument.offset, 40)
        skills = {one.name: one_line(one.description) for one in known_skills(workspace).offered({})}
        described = [describe_workflow(workspace, path, agents) for path in listing["workflows"]]
        others = [describe_workflow(workspace, path, agents) for path in workflows_from_elsewhere(workspace)[:40]]
        return listing | {"workflows": described, "skills": skills} | ({"callable": others} if others else {})

    def _read(self, argument: ReadWorkflow) -> Result:
        if argument.id is None:
            return page(guide(), argument.offset)
        tests = {self._workspace.relative(test): test for test in self._workspace.test_files()}
        path = tests.get(argument.id) or workflow_in(self._workspace, argument.id)
        if argument.prompt_file is not None:
            return self._read_prompt(path, argument.prompt_file, argument.offset)
        self._seen[path] = read_workflow_text(path)
        prompts = [*dict.fromkeys(named_prompts(self._seen[path]).values())]
        files = [self._workspace.relative(test) for test in self._workspace.tests_of(workflow_id(path))]
        return (
            self._about(path)
            | {"testFiles": files, "promptFiles": prompts}
            | page(_masked(fitted(path, self._seen[path], self._workspace.root)).shown, argument.offset)
        )

    def _read_prompt(self, workflow: Path, name: str, offset: int) -> Result:
        text = read_workflow_text(workflow)
        if name not in (names := dict.fromkeys(named_prompts(text).values())):
            raise Refusal(f"The workflow has no prompt file {quoted(name)}. {suggestion(name, names)}", "not-found")
        check_readable(workflow, name)
        prompt, path = read_prompt_file(workflow, self._workspace.root, {}, name), prompt_path(workflow, name)
        self._seen[path] = read_workflow_text(path)
        return {"path": self._workspace.relative(path)} | page(_masked(text).secrets.mask(prompt), offset)

    def _write(self, argument: WriteWorkflow) -> Result:
        workspace, present = self._workspace, library.workflows_called(self._workspace, argument.id)
        for shared in (path for path in present if path.parent == workspace.workflow_folders[0]):
            raise Refusal(
                f"{workspace.relative(shared)} is shared, and is not written to. Fork it, or choose another id."
            )
        path = present[0] if present else workspace.workflow_folders[1] / f"{argument.id}.yaml"
        if argument.edits and (argument.content is not None or not present):
            raise Refusal('"edits" change a draft that is there, and do not go with "content".')
        if argument.content is None and not (present and (argument.edits or argument.tests or argument.prompt_files)):
            raise Refusal('Give the workflow as "content".')
        edits = ((edit.old, edit.new) for edit in argument.edits)
        draft = _masked(read_workflow_text(path) if present else "")
        texts = {path: draft.restored(replaced(draft.shown, edits) if argument.content is None else argument.content)}
        check_named_files(path, texts[path], draft.shown)
        tests = workspace.test_folders[1] / f"{argument.id}.yaml"
        for name, prompt in argument.prompt_files.items():
            file = place_of_prompt(path, texts[path], name, prompt)
            if masks := _masked(texts[path]).secrets.names_in(prompt):
                raise Refusal(f"{quoted(name)} holds a mask in place of {listed(masks)}, which cannot be put back.")
            if not (file.is_file() and read_workflow_text(file) == prompt):
                texts[file] = prompt
        if argument.tests is not None:
            texts[tests] = _masked(self._seen.get(tests, "")).restored(argument.tests, strictly=False)
        for file, text in texts.items():
            self._check_writable(file, text)
        for file, text in texts.items():
            if file.exists():
                replace_file(workspace.root, file, text.encode())
            else:
                library.store_new(workspace, file, text)
            self._seen[file] = read_workflow_text(file)
        faults = [one.message for one in check_side_file(workspace, tests, {})[1]] if tests in texts else []
        return self._about(path) | self._findings(path, None, 0) | ({"testFindings": faults[:50]} if faults else {})

    def _check_writable(self, path: Path, text: str) -> None:
        if len(text.encode(errors="replace")) > MAX_BYTES:
            raise Refusal(TOO_LARGE.message)
        if path.is_symlink():
            raise Refusal(f"{self._workspace.relative(path)} is a link, and is not written to.")
        if path.exists() and self._seen.get(path) != read_workflow_text(path):
            what = "has changed since you read it" if path in self._seen else "exists already"
            name = self._workspace.relative(path)
            if path.suffix not in (".yaml", ".yml"):
                raise Refusal(f'{name} {what}. Read it first, as a workflow\'s "promptFile", or choose another name.')
            raise Refusal(f"{name} {what}. Read it first, with that path as the id, or choose another id.")

    def _fork(self, argument: ForkWorkflow) -> Result:
        library.fork(self._workspace, workflow_in(self._workspace, argument.id), argument.new_id)
        return self._read(ReadWorkflow(id=argument.new_id))

    def _validate(self, argument: ValidateWorkflow) -> Result:
        if not argument.id and argument.content is None:
            raise Refusal('Give an "id" or a "content".')
        if argument.content is None and argument.prompt_files:
            raise Refusal('"promptFiles" go with "content".')
        path = self._workspace.workflow_folders[1] / "text.yaml"  # a text's prompt files start where a draft's would
        if argument.id:
            with suppress(*(Refusal,) if argument.content is not None else ()):
                path = workflow_in(self._workspace, argument.id)
        if argument.content is not None:
            check_named_files(path, argument.content, read_workflow_text(path) if path.exists() else "")
        for name in argument.prompt_files:  # or one could stand in for a called workflow, and name any file
            check_readable(path, name)
        return self._findings(path, argument.content, argument.offset, argument.prompt_files)

    def _findings(self, path: Path, text: str | None, offset: int, prompts: dict[str, str] | None = None) -> Result:
        root, agents = self._workspace.root, read_agents(self._workspace)
        buffers = {prompt_path(path, name): prompt for name, prompt in (prompts or {}).items()}
        analysis = (
            analyse_file(path, root, agents) if text is None else analyse(text, facts_for(path, root, agents, buffers))
        )
        secrets = _masked(analysis.text).secrets

        def described(one: Placed) -> Result:
            finding, line = one.finding, one.start[0] + 1
            where: Result = {"promptFile": finding.file.name} if finding.file else {}
            message = secrets.mask(finding.message)
            return where | {"line": line, "severity": finding.severity, "code": finding.code, "message": message}

        findings = list(map(described, placed_findings(path, analysis)))
        return {"valid": not analysis.errors} | rows("findings", findings, offset, 50)

    def _test(self, argument: TestWorkflow) -> Result:
        workspace, path = self._workspace, workflow_in(self._workspace, argument.id)
        given = {} if argument.tests is None else {workspace.test_folders[1] / path.name: argument.tests}
        if not (files := [*given] or tests_of(workspace, path)):
            raise Refusal(f'{quoted(argument.id)} has no tests. Give some as "tests".')
        results = [OpenSuite(workspace, file, given, path).run() for file in files]
        mask = _masked(read_workflow_text(path)).secrets.mask

        def told(failures: list[Failure]) -> list[str]:
            return [
                mask(one.message) + f" It is: {one_line(mask(one.actual or ''), 500)}" * bool(one.actual)
                for one in failures[:10]
            ]

        errors = [line for result in results for line in told(result.errors)]
        cases = [
            {"name": case.name, "status": case.status, "failures": told(case.failures)}
            for result in results
            for case in result.cases
        ]
        untaken = set.intersection(*({f"{node}.{branch}" for node, branch in result.untaken} for result in results))
        passed = not errors and all(case["status"] == "passed" for case in cases)
        return {"passed": passed, "errors": errors, "untaken": sorted(untaken)[:200]} | rows(
            "cases", cases, argument.offset, 50
        )

    def _agents(self, _: ListAgents) -> Result:
        """Never their commands or `env`, which may hold keys."""
        known = readable(read_agents(self._workspace))
        agents: list[Result] = [{"id": name, "type": entry.type} for name, entry in known.entries.items()]
        for agent in agents:
            if offer := known.offers.get(agent["id"]):
                agent |= {
                    "modes": [*offer.modes],
                    "options": {key: [*one.values][:50] for key, one in offer.options.items()},
                }
        return {"agents": agents, "broken": [*known.broken]}

    def _about(self, path: Path) -> Result:
        is_draft = path.parent in (self._workspace.workflow_folders[1], self._workspace.test_folders[1])
        return {"id": workflow_id(path), "path": self._workspace.relative(path), "local": is_draft}
