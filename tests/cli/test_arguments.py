import shlex

import pytest

from specflow_ls.cli.arguments import GROUPS, INTERNAL, build_parser, parse_arguments


def parsed(line):
    return vars(parse_arguments(build_parser(), shlex.split(line)))


def refused(line, capsys):
    with pytest.raises(SystemExit) as stop:
        parsed(line)
    assert stop.value.code == 2
    return capsys.readouterr().err


def test_help_has_every_command_in_one_group_and_no_internal_one():
    parser, grouped = build_parser(), [name for names in GROUPS.values() for name in names]
    assert sorted([*grouped, *INTERNAL]) == sorted(parser.commands)
    text = parser.format_help()
    assert "Start a run:\n  run        start a run and follow it\n" in text
    assert not any(name in text for name in INTERNAL)
    assert parser.commands["diff"].format_usage().split()[:3] == ["usage:", "specflow", "diff"]


def test_run_defaults_to_last_for_all_but_rm(capsys):
    takers = {name: one for name, one in build_parser().commands.items() if one.get_default("run")}
    assert len(takers) == 19
    for name, command in takers.items():
        assert parsed(f"{name} word" if command.after_run else name)["run"] == "last"
    assert "required: RUN" in refused("rm --force", capsys)


@pytest.mark.parametrize(
    ("line", "meaning"),
    [
        ("answer ok", {"run": "last", "choice": "ok"}),
        ("answer --to q2 ok -Dtext=x", {"run": "last", "choice": "ok", "to": "q2"}),
        ("answer a1 ok", {"run": "a1", "choice": "ok"}),
        ("answer a1 --to q2 ok", {"run": "a1", "choice": "ok"}),
        ("answer a1 -- -x", {"run": "a1", "choice": "-x"}),
        ("answer last last", {"run": "last", "choice": "last"}),
        ("resume builder --native", {"run": "last", "session": "builder"}),
        ("resume a1 --print builder", {"run": "a1", "session": "builder"}),
        ("diff a1 --activation 2 build", {"run": "a1", "node": "build"}),
        ("output build", {"run": "last", "node": "build"}),
        ("save mine", {"run": "last", "id": "mine"}),
        ("save-test a1", {"run": "a1", "name": None}),
        ("save-test last happy", {"run": "last", "name": "happy"}),
        ("edit a1", {"run": "a1", "file": None}),
        ("edit new.yaml", {"run": "last", "file": "new.yaml"}),
        ("edit a1 new.yaml", {"run": "a1", "file": "new.yaml"}),
        ("logs -f a1", {"run": "a1"}),
        ("agents add mine --home -- prog --home", {"home": True, "program": ["prog", "--home"]}),
    ],
)
def test_what_a_line_means(line, meaning):
    assert meaning.items() <= parsed(line).items()


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("stauts", 'specflow: There is no command "stauts". Did you mean "status"?\n'),
        ("val", 'Did you mean "validate"?'),
        ("apply-stp", 'Did you mean "apply"?'),
        ("xyzzy", 'There is no command "xyzzy". "specflow --help" lists them.'),
        ("agents lgin x", 'specflow agents: There is no command "lgin". Did you mean "login"?'),
        ("run flow --reherse", 'specflow run: There is no flag "--reherse". Did you mean "--rehearse"?'),
        ("run flow --permission=allow", 'Did you mean "--permissions"?'),
        ("agents list --jsno", 'Did you mean "--json"?'),
        ("runs --discard x", '"specflow runs --help" lists them.'),
        ("--json runs", '"--json" is out of place'),
        ("validate --format jsno", 'Did you mean "json"?'),
        ("report a b\x1b", "unrecognized arguments: b\\x1b"),
        ("answer", "required: CHOICE"),
        ("save last", "required: ID"),
        ("agents add x --home --local", "not allowed with"),
    ],
)
def test_a_mistake_is_named(line, words, capsys):
    assert words in refused(line, capsys)
