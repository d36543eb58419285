"""Reading a change's tasks, and ticking them."""

from pathlib import Path

import pytest

from specflow_ls.recipes.openspec.grouping import group_tasks
from specflow_ls.recipes.openspec.plan import ApplyPlan
from specflow_ls.recipes.openspec.tasks_file import TaskFiles, task_files
from specflow_ls.recipes.openspec.ticks import Ticks
from specflow_ls.recipes.openspec.tool import Change, Task
from specflow_ls.refusal import Refusal


def written(root, data):
    (path := root / "tasks.md").write_bytes(data if isinstance(data, bytes) else data.encode())
    return path


def ticks_for(path):
    groups = group_tasks(TaskFiles([path]), path.parent, None, parallel=True)
    plan = ApplyPlan(change="c", program="openspec", git=True, verify=[], groups=groups)
    return Ticks(plan, [path], path.parent, path.parent / "kept")


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")], ids=["plain", "windows"])
@pytest.mark.parametrize(
    ("text", "tasks"),
    [
        ("- [ ] A\n  b\nc\n\n  d\n\nA note\n- [ ] E", {"1": "A\n  b\nc\n\n  d", "2": "E"}),
        ("- [ ] A\n\t- [x] b\n\t- [ ] c\n - [ ] D\n- A note", {"1": "A\n\t- [x] b\n\t- [ ] c", "4": "D"}),
        ("- [X] A\n  - [ ] B\n    c\n  - [ ] D", {"2": "B\n  c", "3": "D"}),
        ("- [ ] A\n```\n- [ ] b\n# c\n```\n- [ ] D", {"1": "A\n```\n- [ ] b\n# c\n```", "3": "D"}),
        ("````\n```\n- [ ] a\n````\n<!--\n- [ ] b\n-->\n- [ ] C", {"3": "C"}),
        ("- [ ] A\n  ```\n- [ ] B\n  ```\n- [ ] C", {"1": "A\n  ```", "2": "B\n  ```", "3": "C"}),
        ("~~~\n- [ ] A\n## B\n- [ ] C\n---", {"1": "A", "2": "C"}),
        ("- [ ]\n- [ ]\n  A\n- [ ] B\n- [🚧] c\n- [d](link)", {"x0": "A", "1": "B"}),
    ],
    ids=["wrapped", "nested", "done-parent", "fenced", "examples", "stray-fences", "open-fence", "odd-boxes"],
)
def test_a_task_is_all_of_its_lines_and_an_example_is_none(tmp_path, saved, text, tasks):
    assert {one.id: one.box.text for one in TaskFiles([written(tmp_path, saved(text))]).open_tasks} == tasks


def test_the_files_with_the_listed_tasks_are_found_whatever_their_names_and_encoding(tmp_path):
    files = {"proposal.md": b"- [ ] B", "tasks.md": b"- [ ] B", "do/a.md": b"- [ ] Caf\xe9", "do/b.md": b"- [x] C"}
    (tmp_path / "do").mkdir()
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)

    def found(*texts):
        artifacts = {"tasks": [tmp_path / "tasks.md"], "proposal": [tmp_path / "proposal.md"]}
        change = Change("c", "ready", [Task("", text, False) for text in texts], artifacts, tmp_path)
        return [path.name for path in task_files(change).paths]

    assert (found("B"), found("Caf\ufffd", "C")) == (["tasks.md"], ["a.md", "b.md"])
    with pytest.raises(Refusal, match="do not have the tasks that OpenSpec has just listed: D"):
        found("D")
    with pytest.raises(Refusal, match="tracks no tasks"):
        found()


def test_a_task_is_ticked_with_its_nested_boxes_also_when_lines_were_added_above(tmp_path):
    text = b"# A\r\n- [ ] Test\r\n  - [ ] it\r\n# B\r\n- [%s] Test\r\n  - [%s] it\r\n  - [X] Caf\xe9\r\n"
    ticks = ticks_for(path := written(tmp_path, text % (b" ", b" ")))
    added = b"- [ ] New\r\n- [ ] Newer\r\n"
    path.write_bytes(added + path.read_bytes())
    path.chmod(0o600)
    mode = path.stat().st_mode
    assert ticks.mark(["3"], done=True) == ["3"] and path.read_bytes() == added + text % (b"x", b"x")
    assert ticks.mark(["1", "3"], done=False) == ["3"] and path.read_bytes() == added + text % (b" ", b" ")
    assert path.stat().st_mode == mode and {one.name for one in tmp_path.iterdir()} == {"kept", "tasks.md"}


@pytest.mark.parametrize("is_before", [True, False], ids=["before", "after"])
def test_a_save_just_as_the_file_is_moved_aside_is_kept_and_ticked(tmp_path, monkeypatch, is_before):
    ticks, rename = ticks_for(path := written(tmp_path, "- [ ] A\n")), Path.rename

    def with_a_save(source, target):
        monkeypatch.undo()
        steps = [lambda: written(tmp_path, "- [ ] A\nMine\n"), lambda: rename(source, target)]
        for step in steps if is_before else reversed(steps):
            step()

    monkeypatch.setattr(Path, "rename", with_a_save)
    ticks.mark(["1"], done=True)
    assert path.read_text() == "- [x] A\nMine\n"


def test_a_file_that_a_kill_left_aside_comes_back(tmp_path):
    ticks = ticks_for(path := written(tmp_path, "- [ ] A\n"))
    path.rename(tmp_path / ".tasks.md.specflow-old")
    Ticks(ticks._plan, [path], tmp_path, tmp_path / "kept").mark(["1"], done=True)
    assert path.read_text() == "- [x] A\n"
