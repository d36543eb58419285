"""What the page's edits do to files: the positions, other files of a rename, and version 1."""

import json
import re
from itertools import combinations
from pathlib import Path

import pytest

from specflow_ls.diagram.areas import Area, Areas
from specflow_ls.diagram.layout import Arrow, Box
from specflow_ls.diagram.placing import arranged
from specflow_ls.diagram.routing import points_on
from specflow_ls.refusal import Refusal
from specflow_ls.service.documents import DiskHost
from specflow_ls.web.arguments import View
from specflow_ls.web.feed import Feed
from specflow_ls.web.requests import Panel
from tests.support.forms import typed_into
from tests.support.styles import load

STORED = Path(__file__).parents[1] / "stored/canvas/review.json"
FLOW = """\
version: 2
sessions:
  main: {agentServerId: fake}
nodes:
  start: {kind: start}
  build: {kind: step, session: main, prompt: Build.}
  review: {kind: step, session: main, promptFile: review.md}
  done: {kind: end}
edges:
  - {from: start, to: build}
  - {from: build, to: review}
  - {from: review, to: done}
"""


class Page:
    def __init__(self, project, text=FLOW):
        self.path = project.workspace.workflow_folders[0] / "review.yaml"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_text(text)
        self.prompt = self.path.with_name("review.md")
        self.prompt.write_bytes(b"Review.\r\n")
        self.canvas = project.workspace.canvases / "review.json"
        self._panel = Panel(DiskHost(project.workspace))

    def store(self, text):
        self.canvas.parent.mkdir(exist_ok=True)
        self.canvas.write_text(text)

    def stored(self):
        return {one["nodeId"]: (one["x"], one["y"]) for one in json.loads(self.canvas.read_text())["nodes"]}

    async def ask(self, request, **argument):
        return await self._panel.answer(request, {"path": str(self.path), **argument})

    async def fill(self, section, name="", files=None, **fields):
        form = await self.ask("openForm", section=section, name=name)
        typed = {"base": form["value"], "value": typed_into(form, fields), "files": files or {}}
        return await self.ask("fillForm", section=section, name=name, **typed, save="if sound")

    async def state(self):
        async for message in Feed(self._panel, View(path=str(self.path))).messages():
            if "problems" in message:
                return message
        return None

    async def drawn(self):
        """The corner of each node, from that of the first."""
        found = re.findall(r'translate\((\S+) (\S+)\)" data-node="(.+?)"', (await self.state())["picture"]["svg"])
        return {
            name: (round(float(x) - float(found[0][0])), round(float(y) - float(found[0][1]))) for x, y, name in found
        }


async def test_a_move_stores_all_positions_and_tidy_and_undo_take_them_back(project):
    project.use_git()
    page = Page(project)
    before = await page.drawn()
    await page.ask("move", node="review", x=300, y=-20)
    document = json.loads(page.canvas.read_text())
    assert [*document] == ["workflowId", "version", "nodes", "viewport"]
    assert (document["workflowId"], document["version"], document["nodes"][1]["w"]) == ("review", 1, 232)
    assert [*document["nodes"][0]] == ["nodeId", "x", "y", "w"]
    moved = await page.drawn()
    for name, (x, y) in before.items():
        assert moved[name] == pytest.approx((x + 300, y - 20) if name == "review" else (x, y), abs=1)
    assert "canvas" not in project.git("status", "--porcelain", "--untracked-files=all")

    await page.ask("tidy")
    assert (await page.drawn(), (await page.state())["picture"]["hasPositions"]) == (before, False)
    await page.ask("go", direction="undo")
    assert await page.drawn() == moved
    await page.ask("go", direction="undo")
    assert (page.canvas.exists(), page.path.read_text()) == (False, FLOW)
    with pytest.raises(Refusal, match="further out"):
        await page.ask("move", node="review", x=1e12, y=0)


async def test_the_originals_file_is_drawn_and_keeps_what_is_not_ours(project):
    page, document = Page(project), json.loads(STORED.read_text()) | {"theme": "dark"}
    document["nodes"][1]["pinned"] = True
    page.store(json.dumps(document))
    drawn = await page.drawn()
    assert [drawn[name][0] for name in ("build", "review")] == [240, 580]
    assert drawn["done"][1] > drawn["review"][1]  # which has no position, and follows its neighbour
    await page.ask("move", node="build", x=0, y=100)
    document["nodes"][1]["y"] += 100
    after = json.loads(page.canvas.read_text())
    assert after | {"nodes": after["nodes"][:3]} == document
    assert (await page.drawn())["done"] == pytest.approx(drawn["done"], abs=1)


@pytest.mark.parametrize("axis", [0, 1])
async def test_a_node_on_an_edge_gets_room_between_placed_ones(project, axis):
    page = Page(project)
    if axis:
        await page.ask("move", node="done", x=0, y=10)
    else:
        page.store(STORED.read_text())
    before = page.stored()
    await page.fill("newNode", "build", _id="polish", prompt="Polish.")
    build, polish, review = (page.stored()[name] for name in ("build", "polish", "review"))
    assert (build, polish[not axis]) == (before["build"], pytest.approx(build[not axis], abs=16))
    assert build[axis] + 100 < polish[axis] < review[axis] - 100
    await page.ask("go", direction="undo")
    assert page.stored() == before


async def test_positions_follow_a_rename_and_a_deletion_and_their_undo(project):
    page = Page(project)
    await page.ask("move", node="build", x=-300, y=0)
    before, drawn = page.stored(), await page.drawn()
    await page.fill("node", "build", _id="make")
    assert page.stored() == {name.replace("build", "make"): place for name, place in before.items()}
    await page.ask("deleteNode", node="make", version=(await page.state())["picture"]["version"])
    assert [*page.stored()] == ["start", "review", "done"]
    for _ in range(2):
        await page.ask("go", direction="undo")
    assert (page.stored(), page.path.read_text()) == (before, FLOW)
    page.path.write_text(FLOW.replace("build", "typed"))
    assert (await page.drawn())["typed"] == drawn["build"]


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ('{"nodes": [', "not JSON"),
        ("[]", "must be an object"),
        ('{"version": 2, "nodes": []}', "only its version 1"),
        ('{"nodes": [{"nodeId": "build", "x": NaN, "y": 0}]}', "Item 1"),
    ],
)
async def test_positions_that_cannot_be_read_are_named_and_never_overwritten(project, text, why):
    page = Page(project)
    page.store(text)
    fault = (await page.state())["picture"]["positionsFault"]
    assert why in fault
    assert "agentflow/canvas/review.json" in fault
    with pytest.raises(Refusal, match=why):
        await page.ask("move", node="build", x=1, y=1)
    assert (await page.fill("node", "build", _id="make"))["outcome"] == "sound"
    assert page.canvas.read_text() == text
    await page.ask("tidy")
    assert [(one.name, one.read_text()) for one in page.canvas.parent.iterdir()] == [("review.json.broken", text)]


async def test_positions_are_not_written_through_a_link_out_of_the_workspace(project):
    page = Page(project)
    (outside := project.base / "outside").mkdir()
    page.canvas.parent.symlink_to(outside)
    with pytest.raises(Refusal, match="is a link"):
        await page.ask("move", node="build", x=1, y=1)
    assert [*outside.iterdir()] == []


def test_edges_and_labels_keep_clear_of_nodes_and_of_each_other():
    boxes, label = (Box(232, 56),) * 5, Box(80, 34)
    ends = [
        (0, 1, None),
        (1, 2, label),
        (1, 2, label),
        (0, 2, None),
        (2, 3, None),
        (2, 0, label),
        (3, 3, label),
        (1, 4, None),
    ]
    arrows = tuple(Arrow(origin, target, box, target <= origin) for origin, target, box in ends)
    for corners in ([(0, 0), (0, 140), (0, 300), (0, 440)], [(0, 0), (360, 0), (720, 0), (1080, 0)]):
        layout = arranged(boxes, boxes, arrows, (*corners, None))
        cards = [*map(Area.around, layout.centres, boxes)]
        labels = [
            Area.around(route.label, label) for route, arrow in zip(layout.routes, arrows, strict=True) if arrow.label
        ]
        assert not any(Areas([one]).meet(other) for one, other in combinations([*cards, *labels], 2))
        assert not any(
            Areas(card.grown(-4) for card in cards).hold(at) for one in layout.routes for at in points_on(one)
        )
        assert all(
            0 <= at[axis] <= layout.size[axis] + 1
            for one in (*cards, *labels)
            for at in (one[:2], one[2:])
            for axis in (0, 1)
        )


async def test_a_rename_reaches_prompt_files_tests_and_callers_as_one_step_of_undo(project):
    page = Page(project)
    page.prompt.write_bytes(b"Review\r\n<specflow_build.output>\r\n")
    test = project.workspace.test_folders[0] / "review.yaml"
    test.parent.mkdir()
    test.write_text("cases:\n  plain:\n    expect: {path: [build, review]}\n")
    caller = page.path.with_name("caller.yaml")
    caller.write_text(
        FLOW.replace("step, session: main, promptFile: review.md", "call, workflow: review, sessions: {main: main}")
    )
    before = {path: path.read_bytes() for path in (page.path, page.prompt, test, caller)}

    await page.fill("node", "build", _id="make")
    assert (page.prompt.read_bytes(), "[make, review]" in test.read_text()) == (
        b"Review\r\n<specflow_make.output>\r\n",
        True,
    )
    form = await page.ask("openForm", section="workflow")
    value = json.loads(json.dumps(form["value"]).replace('"key": "main"', '"key": "worker"'))
    await page.ask("fillForm", section="workflow", base=form["value"], value=value, save="if sound")
    assert "sessions: {worker: main}" in caller.read_text()
    for _ in range(2):
        await page.ask("go", direction="undo")
    assert {path: path.read_bytes() for path in before} == before

    page.path.with_name("twin.yaml").write_text(FLOW)
    with pytest.raises(Refusal, match=r"which twin\.yaml uses too"):
        await page.fill("node", "build", _id="make")
    assert {path: path.read_bytes() for path in before} == before


async def test_a_prompt_file_is_changed_with_its_line_ends_or_created(project):
    page = Page(project)
    await page.fill("node", "review", {"review.md": ["Review.\n", "Review.\nTwice.\n"]})
    assert (page.prompt.read_bytes(), page.path.read_text()) == (b"Review.\r\nTwice.\r\n", FLOW)
    page.prompt.write_text("Newer.")
    with pytest.raises(Refusal, match="changed again"):
        await page.ask("go", direction="undo")
    await page.fill("node", "review", {"new/one.md": [None, "New."]}, promptFile="new/one.md")
    assert (page.path.parent / "new/one.md").read_text() == "New."
    verdict = await page.fill("node", "review", {(far := "../" * 5 + "far.md"): [None, "Far."]}, promptFile=far)
    assert (verdict["outcome"], [*project.base.glob("**/far.md")]) == ("breaks", [])


async def test_a_version_1_workflow_is_drawn_and_arranged_as_it_is_and_converted_by_its_first_edit(project):
    old = FLOW.replace("version: 2", "version: 1").replace("  start: {kind: start}\n", "")
    page = Page(project, old := old.replace("  - {from: start, to: build}\n", ""))
    state = await page.state()
    assert (state["unready"], state["broken"], len(state["picture"]["nodes"])) == ("version 1", None, 4)
    await page.ask("move", node="build", x=50, y=0)
    assert (await page.fill("node", "build"))["outcome"] == "sound"  # with no change
    assert page.path.read_text() == old
    await page.fill("node", "build", title="Build it")
    after = load(page.path.read_text())
    assert (after["version"], after["nodes"]["build"]["title"], (await page.state())["unready"]) == (
        2,
        "Build it",
        None,
    )
    await page.ask("go", direction="undo")
    assert page.path.read_text() == old
    await page.ask("convert", version=state["picture"]["version"])
    assert load(page.path.read_text())["edges"] == load(FLOW)["edges"]


@pytest.mark.parametrize("name", ["config", "hooks/pre-commit"])
async def test_gits_own_files_are_neither_shown_nor_written_as_prompt_files(project, name):
    project.write({".git/config": "url = https://me:token@host\n"})
    page = Page(project, FLOW.replace("review.md", named := f"../../../../.git/{name}"))
    old = project.read(".git/config") if name == "config" else None
    verdict = await page.fill("node", "review", files={named: [old, "Typed."]})
    assert (verdict["files"], "git's own files" in verdict["problems"][0]["message"]) == ({}, True)
    assert [path.read_text()[:3] for path in (project.root / ".git").iterdir()] == ["url"]


async def test_a_field_for_a_path_offers_the_files_of_the_folder_that_is_typed(project):
    page, about = Page(project), {"section": "node", "name": "review"}
    project.write({"src/a.py": "", "src/.hidden": ""})
    form = await page.ask("openForm", **about)
    asked = [(path, False) for path in (["promptFile"], ["paths", 0], ["paths", 1])]
    value = typed_into(form, {"paths": ["src/"]})
    verdict = await page.ask("fillForm", **about, base=form["value"], value=value, asked=asked)
    offered = [[one["text"] for one in field if not one["isPart"]] for field in verdict["choices"]]
    assert offered == [["review.md", "review.yaml"], ["src/a.py"], ["src/"]]
