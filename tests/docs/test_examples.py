"""The manual's examples, through the real command line.

A YAML block with `version:` at its top level is a whole workflow, and one with `cases:` is a test file. A comment on
the first line gives the path that the reader is to save it at, which is where other examples call it.
"""

import json
import re
import shlex
from pathlib import PurePosixPath

import pytest
from ruamel.yaml import YAML

from tests.docs.pages import MANUAL, blocks, name_of
from tests.support.project import REPOSITORY

# The examples of checks.md are faulty on purpose, and tests/checks/ runs them.
PAGES = [page for page in MANUAL if page.name != "checks.md"]
TESTS = ".aflow/.specflow/agentflow/tests"


def yaml_blocks(key):
    found = ((page, text) for page in PAGES for language, text in blocks(page) if language == "yaml")
    return [(page, text) for page, text in found if re.search(f"^{key}", text, re.MULTILINE)]


def path_of(text):
    named = re.match(r"# (\S+\.yaml)\n", text)
    return named and named[1]


def called_examples():
    """By their ids."""
    texts = [text for _, text in yaml_blocks("version:")]
    called = {node.get("workflow") for text in texts for node in YAML(typ="safe").load(text)["nodes"].values()}
    return {name: text for text in texts if (name := PurePosixPath(path_of(text) or "").stem) in called}


def set_up_agents(project):
    project.agents(**{name: {"command": name, "args": ["acp"]} for name in ("opencode", "claude-acp", "codex-acp")})


@pytest.fixture
def workflows(project):
    """Saves each whole workflow under an id that names its page, with the agents and the skill that examples use."""
    set_up_agents(project)
    skill = next(text for language, text in blocks(REPOSITORY / "docs/guides/skills.md") if language == "markdown")
    project.write({".agents/skills/add-column/SKILL.md": skill})
    saved = {f"{page.stem.lower()}-{index}": text for index, (page, text) in enumerate(yaml_blocks("version:"))}
    saved |= called_examples()
    for name, text in saved.items():
        project.workflow(text, name)
    assert len(saved) >= 10
    return saved


def test_every_yaml_block_parses():
    for _, text in yaml_blocks(""):
        YAML(typ="safe").load(text)


def test_every_whole_workflow_has_no_error_or_warning(project, workflows):
    assert f"Checked {len(workflows)} workflows: no problems." in project.specflow("validate", "--strict").stdout


def test_every_whole_workflow_runs_to_success_with_scripted_replies(project, workflows):
    for name, text in workflows.items():
        variables = {
            key: "a value"
            for key, one in YAML(typ="safe").load(text).get("variables", {}).items()
            if "schema" not in (one or {})
        }
        project.write({f"{TESTS}/{name}.yaml": json.dumps({"cases": {"plain": {"variables": variables}}})})
    assert project.specflow("test").stdout.endswith(f"\n{len(workflows)} passed.\n")


def test_every_test_file_passes_and_prints_what_its_page_shows(project):
    """It tests the last workflow that the manual saves under its id, or else the sample."""
    project.copy_samples()
    project.write({path_of(text): text for _, text in yaml_blocks("(version|cases):") if path_of(text)})
    examples = yaml_blocks("cases:")
    assert examples
    for page, text in examples:
        name = PurePosixPath(path_of(text)).stem
        assert ("console", f"$ specflow test {name}\n{project.specflow('test', name).stdout}") in blocks(page)


def rehearsals():
    for page in PAGES:
        workflow = None
        for language, text in blocks(page):
            if language == "yaml" and "\nversion:" in text:
                workflow = text
            elif language == "console" and "--rehearse" in text.partition("\n")[0]:
                yield pytest.param(workflow, text, id=name_of(page))


@pytest.mark.parametrize(("workflow", "shown"), list(rehearsals()))
def test_a_rehearsal_prints_what_the_page_shows(project, workflow, shown):
    """A page may cut the end of the output off, with a line of "…"."""
    command, _, expected = shown.removesuffix("…\n").partition("\n")
    set_up_agents(project)
    for name, text in called_examples().items():
        project.workflow(text, name)
    project.write({path_of(workflow): workflow})
    printed = project.specflow(*shlex.split(command)[2:]).stdout
    run_id = re.compile(r"\b[0-9a-f]{10}\b")
    assert run_id.sub("ID", printed).startswith(run_id.sub("ID", expected))
