import json

import pytest

from specflow_ls.recipes.openspec.boxes import wording
from specflow_ls.recipes.openspec.grouping import Proposed, group_tasks
from specflow_ls.recipes.openspec.paths import named_paths
from specflow_ls.recipes.openspec.personas import persona_for
from specflow_ls.recipes.openspec.plan import Details, Group, ids_in, task_name
from specflow_ls.recipes.openspec.review import hunks_in, review_problems
from specflow_ls.recipes.openspec.tasks_file import TaskFiles
from specflow_ls.recipes.rebuilding import after_rebuilding
from specflow_ls.refusal import Refusal
from specflow_ls.workspace.testing.detection import find_commands


def grouped(root, text, proposal=None, parallel=True):
    """`text` has a heading or a task on each line."""
    lines = [line.strip() for line in text.strip().splitlines()]
    (file := root / "tasks.md").write_text("\n".join(line if line[0] == "#" else f"- [ ] {line}" for line in lines))
    groups = group_tasks(TaskFiles([file]), root, proposal, parallel=parallel)
    return [(" ".join(group.tasks), group.after) for group in groups]


@pytest.mark.parametrize(
    ("text", "paths"),
    [
        ("1.1 Add `src/a.py` and web/b.tsx:12, see openspec/changes/x/design.md.", ["src/a.py", "web/b.tsx"]),
        ("Serve GET /api/users and/or CI/CD with Node.js, per https://x.test/a.md, via `user.name`", []),
        ("修改src/a.py文件，新增 `文档/说明.md`", ["src/a.py", "文档/说明.md"]),
        ("Tidy **src/core** and lib/, then the Makefile", ["src/core", "lib", "Makefile"]),
    ],
)
def test_paths_are_told_from_other_words(tmp_path, text, paths):
    (tmp_path / "src").mkdir()
    assert named_paths(text, tmp_path) == paths


def test_groups_run_side_by_side_only_when_nothing_ties_them(tmp_path):
    text = """
        ## Api
        1.1 Write api/a.py
        ## Web
        2.1 Write web/b.ts
        ## Shared
        3.1 Change a.py
        ## Docs
        4.1 Write docs/c.md (after 2.1)
        ## Polish
        5.1 Make it nice
        ## Later
        6.1 Write other/d.py
    """
    assert grouped(tmp_path, text) == [("1", []), ("2", []), ("3", [1]), ("4", [2]), ("5", [3, 4]), ("6", [5])]
    assert [after for _, after in grouped(tmp_path, text, parallel=False)] == [[], [1], [2], [3], [4], [5]]


def test_a_large_scope_is_split_evenly_and_without_headings_folders_are_the_scopes(tmp_path):
    many = "\n".join(f"Write api/m{n}.py" for n in range(9))
    assert grouped(tmp_path, f"Write web/a.ts\nTest it in tests/a.ts\n{many}") == [
        ("1 2", []),
        ("3 4 5 6", []),
        ("7 8 9 10 11", [2]),
    ]


def test_no_task_gets_ahead_of_an_earlier_phase_and_no_check_ahead_of_the_work(tmp_path):
    assert grouped(tmp_path, "## 1\n### Code\nAdd it\n### Rollout\nUse it\n## 2\n### Code\nDelete it") == [
        ("1", []),
        ("2", [1]),
        ("3", [2]),
    ]
    text = "## A\n1.1 Confirm `a/x.py` is new\n## B\nAdd b/y.py\n## C\nAdd c/y.py\n## D\n**4.1** Run `d/z.sh`"
    assert grouped(tmp_path, text) == [("1", []), ("2", [1]), ("3", [1]), ("4", [2, 3])]
    text = "Write web/a.ts\nWrite api/a.py\nWrite web/b.ts\nRun the tests\nWrite api/b.py"
    assert grouped(tmp_path, text) == [("1 3", []), ("2", []), ("4", [1, 2]), ("5", [3])]


def test_an_agents_plan_is_checked_and_cannot_make_a_collision_parallel(tmp_path):
    text = "Write a/x.py\nChange a/x.py\nWrite b/y.py"
    proposal = [Proposed("A", ["1"]), Proposed("B", ["2"]), Proposed("C", ["3"], [1])]
    assert grouped(tmp_path, text, proposal) == [("1", []), ("2", [1]), ("3", [1])]
    with pytest.raises(Refusal, match=r"leaves out tasks: 2, 3.*not open: 7.*twice: 1.*wait for no earlier one: 1"):
        grouped(tmp_path, text, [Proposed("A", ["1", "1", "7"], [1])])
    with pytest.raises(Refusal, match="leaves out"):
        grouped(tmp_path, text, [])


def test_a_group_gets_the_role_of_its_scope_or_stops(tmp_path):
    for name in ("engineering-frontend-developer", "engineering-backend-architect", "engineering-senior-developer"):
        (tmp_path / f"{name}.md").touch()

    def role(scope, *paths):
        return persona_for(Group(number=1, scope=scope, tasks={}, write_set=list(paths)), tmp_path).stem.split("-")[1]

    assert [role("2. API"), role("Pages", "a.tsx"), role("Core", "a.py")] == ["backend", "frontend", "senior"]
    with pytest.raises(Refusal, match=r"needs a role.*technical-writer"):
        role("Documentation")


def test_a_review_must_point_to_real_hunks_and_own_them_all():
    text = "diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -1 +1 @@\n-a\n+@@ b\n@@ -9 +9 @@\n-c\n+d\n"
    hunks = hunks_in(text + "diff --git a/p b/p\nBinary files a/p and b/p differ\n")
    group = Group(number=1, scope="", tasks={"1": "One", "2": "Two", "3": "Set PASS=pg now"}, write_set=[])
    said = {"1": "Uno", "2": "Two", "3": "Set PASS=[masked:PASS] now"}
    finding = {
        "completed": [{"taskId": key, "task": task} for key, task in said.items()],
        "incomplete": [],
    }
    review = '{"tasks": [{"taskId": 1, "done": true, "hunks": ["H1", "H2", "H9"]}, '
    review += '{"taskId": "2", "done": true, "hunks": []}]}'
    starts = [
        'Task 1 is reported as "Uno"',
        "The reviewer points to no hunk for task 2",
        "The review says nothing about task 3",
    ]
    starts += ['The reviewer points to "H9"', "No task owns this change"]
    problems = list(review_problems(group, finding, review, hunks))
    assert [problem[: len(start)] for problem, start in zip(problems, starts, strict=True)] == starts
    assert "Binary files" in problems[-1]


@pytest.mark.parametrize(("named", "problems"), [(["H1", "h2 - 3"], 0), (["H1-H2"], 1), (["H1-H4"], 4), (["H3-H1"], 4)])
def test_a_range_names_its_hunks_if_it_lies_within_the_diff(named, problems):
    group = Group(number=1, scope="", tasks={"1": "One"}, write_set=[])
    finding = {"completed": [{"taskId": "1", "task": "One"}], "incomplete": []}
    review = json.dumps({"tasks": [{"taskId": 1, "done": True, "hunks": named}]})
    assert len(list(review_problems(group, finding, review, dict.fromkeys(["H1", "H2", "H3"], "")))) == problems


def test_ids_are_read_back_from_the_names_of_tasks():
    names = [task_name(*task) for task in (("4", "**1.2** Add"), ("x7", "Add 1.3"), ("10", "3.1.2. Run"))]
    assert names == ["1.2 (taskId 4)", "x7", "3.1.2 (taskId 10)"]
    assert ids_in(", ".join(names)) == {"4", "x7", "10"}


def test_wrapping_a_task_or_ticking_its_parts_is_no_edit():
    assert wording("Add a b\n  - [ ] c") == wording("Add a\n  b\n  * [x] c") != wording("Add a b\n  - [ ] c\n  - [ ] d")


@pytest.mark.parametrize(
    ("verdicts", "problem"),
    [
        ([{"done": True, "evidence": "It printed ok."}], ""),
        ([{"done": True, "evidence": " "}], "The reviewer points to no hunk for task 1, and to no other evidence."),
        (
            [{"done": False, "evidence": "It failed."}, {"done": True, "evidence": "Or not."}],
            "The reviewer finds task 1 not done: It failed.",
        ),
    ],
)
def test_a_task_with_no_change_rests_on_what_the_reviewer_saw(verdicts, problem):
    details = {"1": Details(text="Run it\n  twice")}
    group = Group(number=1, scope="", tasks={"1": "Run it"}, details=details, write_set=[])
    finding = {"completed": [{"taskId": "1", "task": "Run it twice"}], "incomplete": []}
    review = json.dumps({"tasks": [{"taskId": 1, "hunks": [], **one} for one in verdicts]})
    assert "".join(review_problems(group, finding, review, {})) == problem


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ("go.mod", "go test ./..."),
        ("go.work a/go.mod b/go.mod unused/go.mod", "go test ./a/... ./b/..."),
        ("setup.py tests/unit/test_a.py", "python3 -m pytest"),
        ("setup.cfg src/pkg/tests/a_test.py", "python3 -m pytest"),
        ("tox.ini test_a.py", "python3 -m pytest"),
        ("pytest.ini", "python3 -m pytest"),
        ("setup.py tests.py", "python3 -m pytest tests.py"),
        ("setup.py .venv/test_a.py", ""),
        ("setup.cfg test/a.js", ""),
    ],
)
def test_go_modules_and_older_python_projects_have_their_tests_found(tmp_path, files, command):
    texts = {"go.work": "use ./a // ./unused\r\nuse (\r\n\t./b\r\n)\r\n", "pytest.ini": "\ufeff[pytest]"}
    for name in files.split():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(texts.get(name, "").encode())
    assert "".join(find_commands(tmp_path)) == command


def test_each_kind_of_project_has_its_commands_found(tmp_path):
    assert find_commands(tmp_path) == []
    files = {
        "package.json": '\ufeff{"scripts": {"build": "tsc", "test": "echo \\"Error: no test specified\\""}}',
        "Makefile": "check := 1\nall lint: a\r\ntest:\n",
        "pyproject.toml": "[tool.pytest]",
    }
    for name in (*files, "pnpm-lock.yaml", "pom.xml", "build.gradle.kts", "gradlew", "Cargo.toml"):
        (tmp_path / name).write_text(files.get(name, ""))
    assert "; ".join(find_commands(tmp_path)) == (
        "pnpm run build; make all; make test; python3 -m pytest; "
        "mvn -B verify; ./gradlew build; cargo build; cargo test"
    )


def test_fences_continuation_lines_and_a_need_for_a_later_task_are_understood(tmp_path):
    texts = ["1.1 Write a/x.py (depends on 3.1)", "1.2 Write a/y.py", "2.1 Write b/x.py", "3.1 Write c/x.py"]
    lines = [
        "## A",
        texts[0],
        "```sh",
        "# run this",
        "```",
        texts[1],
        "## B",
        texts[2],
        "  and c/x.py",
        "## C",
        texts[3],
    ]
    (file := tmp_path / "tasks.md").write_text("\n".join(f"- [ ] {line}" if line in texts else line for line in lines))
    groups = group_tasks(TaskFiles([file]), tmp_path, None, parallel=True)
    assert [(group.scope, group.after) for group in groups] == [("B", []), ("C", [1]), ("A", [2])]


def test_own_packages_that_an_install_builds_are_built_again_before_the_commands(project):
    def package(name, prepare, main="dist/index.js", **more):
        about = {"name": name, "main": main, "scripts": {"prepare": prepare}, **more}
        return {f"packages/{name}/package.json": json.dumps(about)}

    top = {"workspaces": ["packages/*"], "scripts": {"prepare": "husky"}}
    files = package("app", "husky && tsc", dependencies={"lib": "*"}) | package("lib", "tsc", "dist")
    project.use_git(files | package("plain", "x", "a.js") | {".gitignore": "dist/", "package.json": json.dumps(top)})
    lines = ["cd packages/lib && npm run prepare", "cd packages/app && npm exec -c tsc", "test"]
    assert after_rebuilding(project.root, ["test"]) == lines and after_rebuilding(project.root, []) == []
