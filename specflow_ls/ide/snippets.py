"""Snippets for whole nodes and edges.

Each replaces its line from the first column and brings its own indentation, since editors differ in how
they indent a snippet.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from specflow_ls.checks.memory import Memory
from specflow_ls.ide.call_completion import is_needed, open_inputs
from specflow_ls.ide.cursor import Place, locate
from specflow_ls.ide.review_loop import ReviewLoop
from specflow_ls.ide.suggestion import Completion
from specflow_ls.refusal import Refusal
from specflow_ls.syntax.changes import Append, Change, Edit, Put
from specflow_ls.syntax.lines import line_around
from specflow_ls.syntax.rewriting import rewrite
from specflow_ls.syntax.style import Style, column
from specflow_ls.syntax.tree import Mapping, Span, child, keys_at, text_at
from specflow_ls.text import listed
from specflow_ls.workflow.model import free_name
from specflow_ls.workflow.tokens import PREFIX

_LARGEST_TEXT = 200_000  # the review loop's edges cost a parse each
_ABOUT_ERROR = "Taken when a step has failed for good"
_BLANK = re.compile(r"__(\d+)_(.*?)__(?!_)")  # how a placeholder passes through the YAML writer unquoted


def snippets(text: str, place: Place, agent: str) -> Iterator[Completion]:
    """`agent` is for a session that a snippet has to add."""
    start, end = line_around(text, place.word.start)
    holder = child(place.root, *place.path)
    before = text[start : place.word.start]
    if not isinstance(holder, Mapping) or holder.flow or text[place.word.end : end].strip():
        return
    style, at, line = Style.of(text, place.root), column(text, place.word.start), Span(start, end)

    def snippet(label: str, about: str, entries: dict[str, object]) -> Completion:
        lines = [written for key, value in entries.items() for written in style.entry(key, value, at)]
        body = before + style.newline.join(lines)[at:]
        return Completion(label, "snippet", line, _BLANK.sub(r"${\1:\2}", re.sub(r"([$\\])", r"\\\1", body)), about)

    nodes, sessions = keys_at(place.root, "nodes"), list(keys_at(place.root, "sessions"))
    session = sessions[0] if sessions else "main"
    if place.path == ("nodes",):
        step = {"kind": "step", "session": f"__2_{session}__", "prompt": "__3_What to do.__\n"}
        yield snippet("step", "A prompt to an agent", {f"__1_{free_name('work', nodes)}__": step})
        gate = {
            "kind": "gate",
            "decisionCriteria": "__2_How to choose.__",
            "branches": {"__3_pass__": None, "__4_fail__": None},
        }
        yield snippet("gate", "A choice between branches", {f"__1_{free_name('verdict', nodes)}__": gate})
        route = {"kind": "gate", "branches": {"__2_urgent__": {"when": "__3_condition__"}, "__4_otherwise__": None}}
        name = f"__1_{free_name('route', nodes)}__"
        yield snippet("gate with conditions", "A choice that asks no agent", {name: route})
        wait = {"kind": "wait", "duration": "__2_30s__"}
        yield snippet("wait", "Lets some time pass", {f"__1_{free_name('pause', nodes)}__": wait})
        command = {"kind": "command", "run": "__2_make test__"}
        yield snippet("command", "A program whose exit code decides", {f"__1_{free_name('tests', nodes)}__": command})
        call = {"kind": "call", "workflow": "__2_workflow__"}
        yield snippet("call", "Runs another workflow", {f"__1_{free_name('part', nodes)}__": call})
        each = {
            "kind": "step",
            "session": f"__2_{session}__",
            "forEach": "__3_list__",
            "workspace": "worktree",
            "prompt": f"__4_What to do with__ <{PREFIX}item>\n",
        }
        name = f"__1_{free_name('each', nodes)}__"
        yield snippet("for-each step", "A prompt for each item of a list, in its own worktree", {name: each})
        listing = next((one for one in reversed(nodes) if child(place.root, "nodes", one, "forEach")), "node")
        merge = {"kind": "merge", "items": f"__2_{listing}__"}
        name = f"__1_{free_name('land', nodes)}__"
        yield snippet("merge of items", "Applies the items' worktrees, one by one", {name: merge})
        if len(text) < _LARGEST_TEXT:
            loop = ReviewLoop.around(free_name("implement", nodes), nodes, sessions, session, "findings")
            work = {"kind": "step", "session": session, "prompt": "__1_What to do.__\n<specflow_findings>\n"}
            whole = snippet(
                "review loop", "A step, its review, a gate, and their edges", {loop.step: work, **loop.nodes()}
            )
            missing = [name for name in (session, loop.reviewer) if name not in sessions]
            with suppress(Refusal):
                yield _with_edges(
                    text,
                    whole,
                    loop,
                    missing,
                    text_at(place.root, "sessions", session, "agentServerId") or agent,
                    style,
                )
    elif place.path[:1] == ("nodes",) and place.path[2:] in ((), ("with",)) and "with" not in holder.keys:
        is_call = text_at(place.root, *place.path[:2], "kind") == "call"
        needed = [key for key, one in open_inputs(place).items() if is_needed(one)] if is_call else []
        blanks: dict[str, object] = {key: f"__{number}_{key}__" for number, key in enumerate(needed, 1)}
        if blanks:
            yield snippet("with required inputs", listed(needed), blanks if place.path[2:] else {"with": blanks})
    elif place.path == ("sessions",):
        yield snippet(
            "session",
            "A conversation with an agent",
            {f"__1_{free_name('main', sessions)}__": {"agentServerId": f"__2_{agent}__"}},
        )
    elif place.path == ("variables",):
        name = free_name(f"{PREFIX}task", keys_at(place.root, "variables"), "_").removeprefix(PREFIX)
        yield snippet("variable", "A value given at the start", {f"{PREFIX}__1_{name}__": {"title": "__2_Title__"}})
    elif place.path[0:1] == ("edges",) and len(place.path) == 2 and len(holder.keys) == 1:
        yield snippet("edge", "From one node to the next", {"from": "__1_node__", "to": "__2_node__"})
        yield snippet("error edge", _ABOUT_ERROR, {"from": "__1_step__", "branch": "error", "to": "__2_node__"})


def next_edge(text: str, offset: int, memory: Memory | None) -> list[Completion]:
    """On a line under `edges` that has no dash yet."""
    start, end = line_around(text, offset)
    if not (line := re.fullmatch(r"( +)[a-z]*\s*", text[start:end])):
        return []
    place = locate(f"{text[:start]}{line[1]}- {text[end:]}", start + len(line[1]) + 2, memory=memory)
    if place is None or not place.is_key or place.path[:1] != ("edges",) or len(place.path) != 2:
        return []
    start_of_key = f"{Style.of(text, None).newline}{line[1]}  "
    origin, target = f"{line[1]}- from: ${{1:node}}{start_of_key}", "to: ${2:node}"
    return [
        Completion("edge", "snippet", Span(start, end), origin + target, "From one node to the next"),
        Completion(
            "error edge", "snippet", Span(start, end), f"{origin}branch: error{start_of_key}{target}", _ABOUT_ERROR
        ),
    ]


def _with_edges(
    text: str, whole: Completion, loop: ReviewLoop, sessions: list[str], agent: str, style: Style
) -> Completion:
    """The edges and sessions go to their own sections, as further edits."""
    start, end = whole.span
    blanked = text[:start] + " " * (end - start) + text[end:]
    changes: list[Change] = [Put(("sessions", name), {"agentServerId": agent}, before="nodes") for name in sessions]
    if re.search(r"""(?m)^["']?edges["']? *:""", blanked):
        changes += [Append(("edges",), edge) for edge in loop.edges()]
        return replace(whole, also=rewrite(blanked, changes).edits)
    section, also = (
        "".join(style.newline + line for line in style.entry("edges", loop.edges(), 0)),
        rewrite(blanked, changes).edits,
    )
    if (last := len(text.rstrip())) <= end:
        return replace(whole, text=whole.text + section, also=also)
    return replace(whole, also=[*also, Edit(Span(last, last), section)])
