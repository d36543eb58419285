"""Tokens that nothing gives a value, and values that no token reads."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cache

from specflow_ls.checks.context import CheckContext
from specflow_ls.checks.finding import Finding, Fix
from specflow_ls.checks.spots import Spot
from specflow_ls.syntax.changes import AddText, Edit, Put, Remove
from specflow_ls.syntax.tree import KeyPath, Span
from specflow_ls.text import listed, quoted
from specflow_ls.workflow.names import NODE_FIELDS, item_names_at, lets_at, token_meaning
from specflow_ls.workflow.nodes import Call, Command, Gate, Step, bound_variable
from specflow_ls.workflow.tokens import INPUT, PREFIX, TOKEN, delivered_tokens, texts_in, texts_of, token_name

_NEARLY_A_TOKEN = re.compile(r"(?:< ?|\$?\{\{? ?)(specflow_\w+(?:[.-]\w+)*)(?: ?(?:/?>|\}\}?))?")


def check(context: CheckContext) -> Iterator[Finding]:
    if not (context.unread("variables") or context.unread("edges")):
        yield from _Tokens(context).check()


class _Tokens:
    def __init__(self, context: CheckContext) -> None:
        self._context = context
        self._graph = context.graph
        self._variables = context.workflow.variables
        self._read: set[str] = set()  # also by a token that is plainly a misspelling of it
        self._unread_deliveries = cache(self._find_unread_deliveries)  # asked for once per unknown token
        self._carriers: defaultdict[str, list[int]] = defaultdict(list)
        for index, edge in enumerate(self._graph.edges):
            if edge.output_tag:
                self._carriers[PREFIX + edge.output_tag].append(index)

    def check(self) -> Iterator[Finding]:
        context, graph = self._context, self._graph
        self._read.update(*filter(None, context.plain_tokens.values()))
        for name, node in context.special_nodes.items():
            if node.TRAITS.texts:
                delivered, read = delivered_tokens(graph, name), set[str]()
                items = source if isinstance(source := getattr(node, "for_each", None), list) else None
                for path, text in (*texts_of(node).items(), *texts_in(items, ("forEach",))):
                    yield from self._scan(("nodes", name, *path), text, delivered, read)
                if isinstance(node, Command) and isinstance(node.run, str):
                    read.update(map(token_name, TOKEN.finditer(node.run)))  # which is an error of its own
                    self._read |= read
                for token, index in delivered.items():
                    if (
                        not context.lacks_prompt(name)
                        and (token not in read or token in self._variables)
                        and graph.edges[index].transmit
                    ):
                        yield from self._dropped(name, token, index)
                yield from self._in_paths(name, node) if isinstance(node, Step) and (node.paths or node.images) else ()
            elif type(node) is Gate:
                yield from self._scan(("nodes", name, "decisionCriteria"), node.decision_criteria, [INPUT], set())
                for place, file in enumerate(node.show):
                    yield from self._scan(("nodes", name, "show", place), file, [INPUT], set())
        for index, edge in enumerate(graph.edges):
            if edge.handoff_prompt:
                yield from self._scan(("edges", index, "handoffPrompt"), edge.handoff_prompt, [INPUT], set())
        for site in context.sites:
            if site.use == "output" or site.path[2:3] in (("message",), ("tasks",), ("mayRevert",)):
                yield from self._scan(site.path, site.text, [], set())
            elif site.is_expression:
                self._read.update(
                    re.findall(r"\w+", site.text), (PREFIX + word for word in re.findall(r"\w+", site.text))
                )
        if unread := [name for name in self._variables if name not in self._read]:
            branches = (branch for node in graph.nodes.values() for branch in getattr(node, "branches", {}).values())
            self._read.update(filter(None, map(bound_variable, branches)))
        for name in unread if unread and not any(map(context.lacks_prompt, graph.nodes)) else ():
            # What was left out as a violation may hold the token.
            if name not in self._read and name.startswith(PREFIX) and not context.violations:
                message = f"No prompt uses the variable {quoted(name)}. Use it as <{name[:100]}>, or remove it."
                fix = Fix(f"Remove the variable {name}", Remove(("variables", name)))
                yield Finding("unused-variable", message, context.key("variables", name), [fix])

    def _scan(self, path: KeyPath, text: str, local: Collection[str], read: set[str]) -> Iterator[Finding]:
        context, whole = self._context, 0
        node = (
            str(path[1])
            if path[0] == "nodes"
            else self._graph.edges[int(path[1])].from_
            if path[0] == "edges"
            else None
        )
        for token in TOKEN.finditer(text):
            read.add(name := token_name(token))
            whole += 1
            if name in self._variables or name in local or self._is_excused(name):
                continue
            if named := token_meaning(self._graph, node, name) or context.misspelt_field(node, token):
                read.add(named.root)
                continue
            first, _, rest = name.removeprefix(PREFIX).replace("_", "-").partition(".")
            if (
                rest.partition(".")[0] in NODE_FIELDS
                and name not in self._carriers
                and context.closest(first, self._graph.nodes)
            ):
                continue  # a misspelt node, which is an error of its own
            spot = context.spot(path, text, Span(*token.span()))
            if first in ("item", "index") and name not in self._carriers and not item_names_at(self._graph, node):
                yield from self._without_item(node, token[0], name, spot)
                continue
            # Without the prefix, which would make every token look like every other.
            known = [other.removeprefix(PREFIX) for other in (*self._variables, *local) if other.startswith(PREFIX)]
            known += [
                *item_names_at(self._graph, node),
                *lets_at(self._graph, node),
                *[f"{first}.output"] * (first in self._graph.nodes),
            ]
            meant = (
                None if name in self._carriers or name == INPUT else context.closest(name.removeprefix(PREFIX), known)
            )
            meant = meant or (
                f"{first}.output"
                if first in self._graph.nodes and name not in self._carriers and name != INPUT
                else None
            )
            read.add(f"{PREFIX}{meant}")
            yield self._unknown(path, token[0], name, spot, meant if spot.is_exact or spot.file else None)
        if text.count(PREFIX) > whole:
            yield from self._malformed(path, text, node, local, read)
        self._read |= read

    def _without_item(self, node: str | None, token: str, name: str, spot: Spot) -> Iterator[Finding]:
        if not self._context.may_have_lost_list(node or ""):
            message = (
                f'Only a node with "forEach" has {token[:100]}, so here it is sent as typed. '
                'A called workflow gets it as a variable, through "with".'
            )
            fix = Fix(f"Declare the variable {name}", Put(("variables", name), None, before="sessions"))
            yield spot.finding("unknown-token", message, [fix])

    def _malformed(
        self, path: KeyPath, text: str, node: str | None, local: Collection[str], read: set[str]
    ) -> Iterator[Finding]:
        """A known name with the wrong marks around it."""
        for near in _NEARLY_A_TOKEN.finditer(text):
            named = token_meaning(self._graph, node, near[1])
            if (named or near[1] in local) and not TOKEN.search(near[0]):
                read.add(named.root if named else near[1])
                spot, token = self._context.spot(path, text, Span(*near.span())), f"<{near[1]}>"
                message = f"{quoted(near[0])} is no token, so it is sent as typed. Write {token[:100]}."
                yield spot.finding("unknown-token", message, spot.replacing(f"Change to {token}", token))

    def _in_paths(self, name: str, step: Step) -> Iterator[Finding]:
        places: dict[KeyPath, str] = {("paths", place): path for place, path in enumerate(step.paths)}
        places |= {("images", place, "path"): image.path for place, image in enumerate(step.images)}
        for place, path in places.items():
            if names := {token_name(token) for token in TOKEN.finditer(path)}:
                self._read |= names
                message = "Tokens are not replaced in a path. Name the file in the prompt instead."
                yield Finding("unknown-token", message, self._context.value("nodes", name, *place))

    def _find_unread_deliveries(self, step: str) -> dict[str, int]:
        node = self._graph.nodes[step]
        read = {token_name(token) for token in TOKEN.finditer(" ".join(texts_of(node).values()))}
        return {token: index for token, index in delivered_tokens(self._graph, step).items() if token not in read}

    def _is_excused(self, name: str) -> bool:
        """An edge with a misspelt end, or a misspelt key, may be the one that was meant to deliver it."""
        edges, nodes = self._graph.edges, self._graph.nodes
        stray = (edges[index] for index in (self._carriers.get(name, ()) if not self._context.edges_are_sound else ()))
        return any(edge.from_ not in nodes or edge.to not in nodes for edge in stray)

    def _unknown(self, path: KeyPath, token: str, name: str, spot: Spot, meant: str | None) -> Finding:
        context, graph, tag = self._context, self._graph, name.removeprefix(PREFIX)
        fixes = [Fix(f"Declare the variable {name}", Put(("variables", name), None, before="sessions"))]
        reads_tags = path[0] == "nodes" and path[2] not in ("decisionCriteria", "show", "message", "tasks", "mayRevert")
        if reads_tags:
            fixes[:0] = [
                Fix(
                    f"Deliver it from {edge.from_}",
                    Put(("edges", index, "transmit"), True),
                    Put(("edges", index, "outputTag"), tag),
                )
                for index in graph.incoming[str(path[1])][:5]
                if not (edge := graph.edges[index]).output_tag
            ]
            for unread, index in list(self._unread_deliveries(str(path[1])).items())[:3]:
                retag = Fix(f"Change the edge's tag to {tag}", Put(("edges", index, "outputTag"), tag))
                if unread == PREFIX + name:  # the tag itself has the prefix
                    fixes, meant = [retag], None
                else:
                    fixes[:0] = (
                        [retag] if unread == f"{PREFIX}{meant}" else [self._respelling(spot, token, unread), retag]
                    )
        elif meant != INPUT.removeprefix(PREFIX) and path[0] != "outputs" and path[-1] != "message":
            fixes.insert(0, self._respelling(spot, token, INPUT))
        carriers = self._carriers.get(name, [])
        if name == INPUT:
            message = f"Here {token} is always empty. Deliver the text on an edge, with an output tag."
            return spot.finding("unknown-token", message, [fix for fix in fixes if "Declare" not in fix.title])
        if PREFIX + name in self._carriers:
            advice = f'An "outputTag" is written without the prefix, as {quoted(tag)}.'
        elif carriers:
            targets = listed(dict.fromkeys(graph.edges[index].to for index in carriers[:20]))
            advice = f"The tag is delivered only to {targets}, and a step reads only what its own edges bring."
        elif meant:
            advice = f"Did you mean <{PREFIX}{meant}>?"
            fixes.insert(0, self._respelling(spot, token, PREFIX + meant))
        else:
            by_edge = f', or deliver it on an edge with "outputTag: {tag[:100]}"' if reads_tags else ""
            advice = f'Declare it under "variables"{by_edge}.'
        related = [
            (context.value("edges", index, "outputTag"), f"Delivered to {quoted(graph.edges[index].to)} here.")
            for index in carriers[:5]
        ]
        message = f"Nothing gives {token[:100]} a value here, so it is sent as typed. {advice}"
        return spot.finding("unknown-token", message, fixes, related)

    def _respelling(self, spot: Spot, token: str, name: str) -> Fix:
        """With no edit if the token is written elsewhere, under an anchor."""
        span, file = (spot.file.span, spot.file.name) if spot.file else (spot.span, None)
        edits = [Edit(span, re.sub(r"[\w.-]+", name, token))] if spot.is_exact or file else []
        return Fix(f"Change to <{name}>", *edits, file=file)

    def _dropped(self, step: str, token: str, index: int) -> Iterator[Finding]:
        context, prompt = self._context, ("nodes", step, "prompt")
        if context.has_violation("nodes", step) or context.is_faulty_transmission(index):
            return
        fixes: list[Fix]
        if token in self._variables:
            advice, fixes = f"There <{token[:100]}> is the variable of that name. Give the tag another name.", []
        elif isinstance(self._graph.nodes[step], Call):
            advice, fixes = f'Use <{token[:100]}> under its "with".', []
        elif not isinstance(self._graph.nodes[step], Step):
            advice, fixes = f'Use <{token[:100]}> in its "stdin", its "env" or an argument.', []
        else:
            advice = f"Add <{token[:100]}> to its prompt."
            fixes = [Fix(f"Use <{token}> in the prompt of {step}", AddText(prompt, f"<{token}>"))]
        message = f"{context.name(prompt)} never reads this text, so it is dropped. {advice}"
        related = [(context.key(*prompt), f"The prompt of {quoted(step)}.")]
        yield Finding("unused-tag", message, context.value("edges", index, "outputTag"), fixes, related)
