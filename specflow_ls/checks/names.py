"""Names and expressions: whether each exists, fits its type, and has a value by the time that it is read."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from specflow_ls.checks.context import CheckContext
from specflow_ls.checks.finding import Finding, Fix
from specflow_ls.syntax.changes import Append
from specflow_ls.syntax.tree import Span
from specflow_ls.text import quoted
from specflow_ls.workflow.expressions import Key, Term, Unreadable, outside_texts, read_expression
from specflow_ls.workflow.inference import Inference, TypeFault
from specflow_ls.workflow.names import NODE_FIELDS, Name, Site, meaning, token_meaning
from specflow_ls.workflow.nodes import ERROR, Check, Merge, Step, is_container, is_for_each
from specflow_ls.workflow.tokens import PREFIX, TOKEN, token_name


def check(context: CheckContext) -> Iterator[Finding]:
    if context.nodes_are_read and not context.unread("variables"):
        yield from _Names(context).check()


def token_keys(token: re.Match[str]) -> list[Key]:
    """With their places in the text that the token is in."""
    start = token.start(token.lastindex or 0) + len(PREFIX)
    return [
        Key(part[0], Span(*part.span()))
        for part in _PART.finditer(token.string, start, token.end(token.lastindex or 0))
    ]


_PART = re.compile(r"[^.]+")


class _Names:
    def __init__(self, context: CheckContext) -> None:
        self._context, self._graph = context, context.graph
        self._inference = cache(lambda node: Inference(context.graph, node, context.closest))
        self._tested: defaultdict[str, set[str]] = defaultdict(set)  # by node: those whose conditions ask how it went

    def check(self) -> Iterator[Finding]:
        reads: list[tuple[Site, Name, Span, bool]] = []
        for site in self._context.sites:
            if site.node is not None and site.node not in self._graph.nodes:
                continue
            if isinstance(node := self._graph.nodes.get(site.node or ""), Merge) and not (node.items or site.is_after):
                continue  # its `where` is an error of its own
            if site.is_expression:
                yield from self._expression(site, reads)
            elif PREFIX in site.text:
                yield from self._tokens(site, reads)
        for site, name, span, is_guarded in reads if self._context.edges_are_sound else ():
            if site.node is not None and site.node in self._context.precedence:
                yield from self._order(site, site.node, name, span, is_guarded)

    def _finding(self, site: Site, fault: TypeFault) -> Finding:
        spot = self._context.spot(site.path, site.text, fault.span)
        fixes = [fix for text in fault.replacements for fix in spot.replacing(f"Change to {text}", text)]
        return spot.finding(fault.code, fault.message, fixes)

    def _is_unsure(self, name: Name | None) -> bool:
        """A schema that was left out as a violation may have the field."""
        path = ("nodes", self._graph.source(name.root) or "") if name and name.kind == "node" else None
        return bool(name and self._context.has_violation(*path or ("variables", name.root)))

    def _tokens(self, site: Site, reads: list[tuple[Site, Name, Span, bool]]) -> Iterator[Finding]:
        graph = self._graph
        for token in TOKEN.finditer(site.text):
            if token_name(token) in self._context.facts.literal_tokens:
                continue
            name = token_meaning(graph, site.node, token_name(token)) or self._context.misspelt_field(site.node, token)
            if name is None and token_name(token).count(".") and token_name(token) not in self._context.tags:
                yield from self._misspelt_node(site, token_keys(token))
            if name is None or (name.kind == "variable" and not name.path) or self._is_unsure(name):
                continue
            inference, keys = self._inference(site.node), token_keys(token)
            inference.faults = []
            inference.of_name(keys, token[0])
            yield from (self._finding(site, fault) for fault in inference.faults)
            if name.kind == "node" and name.field in NODE_FIELDS:
                reads.append((site, name, keys[0].span, False))
            yield from self._outside_item(site, name, Span(*token.span()))

    def _outside_item(self, site: Site, name: Name | None, span: Span) -> Iterator[Finding]:
        if site.has_item or name is None or site.node is None:
            return
        if name.kind == "item" or (name.kind == "let" and is_for_each(self._graph.nodes[site.node])):
            what = "An edge is taken once for the whole node" if site.is_after else "The list is made before any item"
            whole = f" Its results are in {site.node.replace('-', '_')[:80]}.output."
            message = f"{what}, and {quoted(name.root)} has a value only inside an item.{whole * site.is_after}"
            yield self._finding(site, TypeFault("outside-item", message, span))

    def _misspelt_node(self, site: Site, keys: list[Key]) -> Iterator[Finding]:
        word = str(keys[0].value) if keys else ""
        has_field = keys[1:] and keys[1].value in NODE_FIELDS
        if has_field and (meant := self._context.closest(word.replace("_", "-"), self._graph.nodes)):
            message = f"There is no node {quoted(word)}. Did you mean {quoted(meant)}?"
            yield self._finding(site, TypeFault("unknown-name", message, keys[0].span, [meant]))

    def _expression(self, site: Site, reads: list[tuple[Site, Name, Span, bool]]) -> Iterator[Finding]:
        term = self._hyphens(site.text) or read_expression(site.text)
        if isinstance(term, Unreadable):
            fixed = site.text
            for span, text in reversed(term.edits):
                fixed = fixed[: span.start] + text + fixed[span.end :]
            whole = self._context.spot(site.path, site.text, Span(0, len(site.text)))
            fixes = whole.replacing(f"Change to {fixed.strip()}", fixed.strip()) if term.edits else []
            spot = self._context.spot(site.path, site.text, term.span)
            yield spot.finding("bad-expression", f"This expression cannot be read. {term.message}", fixes)
            return
        inference, terms = self._inference(site.node), [*term.walk()]
        named = [(one, meaning(self._graph, site.node, [key.value for key in one.keys])) for one in terms if one.keys]
        if site.use == "let":
            inference.faults = inference.let_faults[str(site.path[-1])]
        else:
            inference.faults = []
            inference.of_expression(site.text, is_condition=site.use == "condition")
        for one, name in named:
            yield from self._outside_item(site, name, one.keys[0].span)
        lacks_item = self._context.may_have_lost_list(site.node or "")
        if inference.faults and not lacks_item and not any(self._is_unsure(name) for _, name in named):
            yield from (self._finding(site, fault) for fault in inference.faults)
        nodes = [(one, name) for one, name in named if name and name.kind == "node" and name.field in NODE_FIELDS]
        yield from self._status_tests(site, terms)
        yield from self._unreached_failures(site, terms)
        excused = {
            id(one.args[0]) for one in terms if one.op != "const" and one.value in ("default", "defined", "undefined")
        }
        chosen = (part for one in terms if one.op == "if" for side in one.args[1:] if side for part in side.walk())
        excused |= {*map(id, chosen)}  # the condition may be the one that let the node run
        guarded = {name.root for one, name in nodes if name.field != "output" or id(one) in excused}
        for node in guarded if site.use == "condition" and site.node else ():
            self._tested[node].add(site.node or "")
        reads += [(site, name, one.keys[0].span, name.root in guarded) for one, name in nodes]

    def _status_tests(self, site: Site, terms: list[Term]) -> Iterator[Finding]:
        """A command that takes `fail` has done its work, so its status is `success`."""
        for test in (one for one in terms if one.op == "test" and one.value in ("eq", "ne", "in")):
            words = {one.value for one in test.walk() if one.op == "const"} & {"success", "error"}
            for side in (one for one in test.args if words and one and one.keys):
                name = meaning(self._graph, site.node, [key.value for key in side.keys])
                node = self._graph.nodes[name.root] if name and name[::2] == ("node", "status") else None
                if name and isinstance(node, Check) and self._may_follow_bad_branch(site, name.root, node):
                    message = f'{quoted(name.root)} is a "success" also when it takes "{node.BAD}". Test its "branch".'
                    fixed = re.sub(
                        r"""(['"])success\1""", rf"\1{node.GOOD}\1", site.text[side.span.end : test.span.end]
                    )
                    fixed = "branch" + re.sub(r"""(['"])error\1""", rf"\1{node.BAD}\1", fixed)
                    span = Span(side.keys[-1].span.start, max(side.span.end, test.span.end))
                    yield self._finding(site, TypeFault("status-of-check", message, span, [fixed]))

    def _unreached_failures(self, site: Site, terms: list[Term]) -> Iterator[Finding]:
        """An edge that names no branch is taken only when its check has passed."""
        for test in (one for one in terms if one.op == "test" and one.value == "eq" and site.use == "condition"):
            words = {one.value for one in test.args if one and one.op == "const"}
            for side in (one for one in test.args if words and one and one.keys):
                name = meaning(self._graph, site.node, [key.value for key in side.keys])
                if not (name and name.kind == "node" and isinstance(node := self._graph.nodes[name.root], Check)):
                    continue
                is_let_through = getattr(node, "baseline", "") or any(one.when_spent for one in node.branches.values())
                is_failure = (
                    words == {node.BAD} if name.field == "branch" else name.field == "exitCode" and words != {0}
                )
                if is_failure and not is_let_through and not self._graph.taken(name.root, node.BAD):
                    message = (
                        f'This is never true, since the run ends when {quoted(name.root)} takes "{node.BAD}". '
                        f'Add an edge with "branch: {node.BAD}".'
                    )
                    span = Span(min(side.span.start, test.span.start), max(side.span.end, test.span.end))
                    yield self._finding(site, TypeFault("never-true", message, span))

    def _may_follow_bad_branch(self, site: Site, name: str, node: Check) -> bool:
        graph, precedence = self._graph, self._context.precedence
        if site.is_after and site.node == name:
            return graph.edges[int(site.path[1])].branch != node.GOOD
        targets = {graph.edges[index].to for index in graph.outgoing[name] if graph.edges[index].branch != node.GOOD}
        if site.node is None or site.node not in precedence or name not in precedence:
            return bool(targets)
        if precedence.is_before(name, site.node):  # then another pass runs the check again first
            targets -= {graph.edges[index].to for index in graph.outgoing[name] if index in graph.loops.closing}
        return any(one == site.node or precedence.is_before(one, site.node) for one in targets)

    def _hyphens(self, text: str) -> Unreadable | None:
        words = outside_texts(r"(?<![\w.-])[a-z]\w*(?:-\w+)+", text) if "-" in text else ()
        edits = tuple((Span(*word.span()), word[0].replace("-", "_")) for word in words if word[0] in self._graph.nodes)
        if not edits:
            return None
        return Unreadable(f'Here "-" subtracts, so write the node as {quoted(edits[0][1])}.', edits[0][0], edits)

    def _order(self, site: Site, reader: str, name: Name, span: Span, is_guarded: bool) -> Iterator[Finding]:
        context, named, precedence = self._context, name.root, self._context.precedence
        holds_results = is_container(self._graph.nodes[named])  # also when it has failed
        if named == reader and (site.is_after or name.field in ("activations", "streak")):
            is_failed = site.is_after and self._graph.edges[int(site.path[1])].branch == ERROR
            relation = (
                "maybe" if is_failed and isinstance(self._graph.nodes[named], Step) and not holds_results else "sure"
            )
        elif (relation := precedence.relation(named, reader)) == "sure" or (
            relation == "maybe" and holds_results and precedence.is_sure_with(named, reader)
        ):
            return
        called, here = context.name(("nodes", named)), quoted(reader)
        if relation == "beside":
            message = f"{called} may be at work beside {here}. A name waits for nothing, so let an edge put it first."
            fix = Fix(f"Add an edge from {named} to {reader}", Append(("edges",), {"from": named, "to": reader}))
            yield context.spot(site.path, site.text, span).finding(
                "name-too-early", message, [fix] * precedence.is_sure_with(reader, named)
            )
        elif relation == "never":
            edges = (self._graph.edges[index] for index in self._graph.incoming[reader])
            earlier = dict.fromkeys(self._graph.source(edge.from_) or edge.from_ for edge in edges)
            fixes = [
                one.replace("-", "_") if site.is_expression else one for one in earlier if one not in self._graph.starts
            ]
            message = f"{called} cannot have finished before {here} reads this."
            yield self._finding(site, TypeFault("name-too-early", message, span, fixes[:3]))
        elif name.field == "output" and relation != "sure" and not (relation == "last-pass" and site.use == "prose"):
            effect = "this is empty" if site.use == "prose" else f"{here} fails"
            if not is_guarded and not any(
                one == reader or precedence.is_before(one, reader) for one in self._tested[named] if one in precedence
            ):
                why = (
                    "has not run in the first pass"
                    if relation == "last-pass"
                    else "may have been skipped or have failed"
                )
                cure = (
                    'Test its "status" first, or add "| default(…)".'
                    if site.is_expression
                    else 'A "let" with "| default(…)" can stand in for it.'
                )
                yield self._finding(
                    site, TypeFault("may-be-absent", f"{called} {why}, and then {effect}. {cure}", span)
                )
