"""The form of a new edge. It adds the branch, the token, and for a loop the gate and the bound that the edge needs."""

from specflow_ls.checks.finding import Finding
from specflow_ls.ide.edge_lists import written_out
from specflow_ls.ide.forms.draft import Draft
from specflow_ls.ide.forms.inserting import reads
from specflow_ls.ide.forms.shapes import TEXT, Shape, choice, field, fields_of, flag, group
from specflow_ls.ide.forms.values import Value, written
from specflow_ls.ide.forms.writing import put
from specflow_ls.ide.graph_edits import check_id, new_findings, new_node_id
from specflow_ls.refusal import Refusal
from specflow_ls.syntax.changes import AddText, Append, Put
from specflow_ls.syntax.tree import KeyPath, items_at, keys_at
from specflow_ls.text import one_line, quoted
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.model import Edge, free_name
from specflow_ls.workflow.names import token_meaning
from specflow_ls.workflow.nodes import ERROR, Branch, Check, Command, Gate, Step, Wait, branches_of
from specflow_ls.workflow.tokens import INPUT, PREFIX, TOKEN, texts_of, token_name

_AGAIN, _ONWARD = "rework", "pass"  # the branches of a new gate
_GATE_KEYS = ("@gate", "decidedBy", "decisionCriteria")
_TEXT_KEYS = ("carry", "outputTag")
_CRITERIA = {
    "agent": f"Pick {_AGAIN} if anything is left to fix, and otherwise {_ONWARD}.",
    "human": "Is it good enough, or does it need rework?",
}


def connection_shape(graph: Graph) -> Shape:
    def ends(but: str) -> Shape:
        nodes = ((name, node.title) for name, node in graph.nodes.items() if node.kind != but)
        return choice({"": ""} | {name: one_line(f"{name} ({title})" if title else name) for name, title in nodes})

    of = {one["key"]: one | {"isCommon": True} for model in (Gate, Branch, Edge) for one in fields_of(model)}
    deciders = choice({"agent": "The step's agent", "human": "A person", "conditions": "A condition"}, "agent")
    return group(
        field("from", "From", ends("end"), is_required=True),
        field("branch", "Branch", TEXT, "One of its branches, or for a gate a new name."),
        field("to", "To", ends("start"), is_required=True),
        field("@gate", "New gate", TEXT),
        field("decidedBy", "Decided by", deciders),
        of["decisionCriteria"],
        of["when"],
        of["maxTraversals"],
        field("@tell", "Tell the target why it runs again", flag(False)),
        field("transmit", "Give the target a text", flag(False)),
        of["carry"],
        of["outputTag"],
    )


def first_connection(graph: Graph, shape: Shape, origin: str, target: str) -> Value:
    origins = [one["value"] for one in shape["fields"][0]["shape"]["options"]]
    has_no_agent = origin in graph.nodes and graph.session(origin) is None
    given = {"from": origin * (origin in origins), "to": target, "decidedBy": "human" if has_no_agent else "agent"}
    return shape["blank"] | given | {"maxTraversals": "2", "@tell": True}


def connect(draft: Draft, shape: Shape, value: Value) -> None:
    draft.hidden = ["branch", *_GATE_KEYS, "when", "maxTraversals", "@tell", "transmit", *_TEXT_KEYS]
    data, graph = written(shape, value, draft.complain), draft.graph
    assert isinstance(data, dict)
    for key in ("from", "to"):
        if value[key] and value[key] not in graph.nodes:
            draft.complain((key,), f"The workflow has no node {quoted(value[key])} of a known kind.")
    if value["from"] in graph.nodes:
        connection = _Connection(draft, value, data.get("maxTraversals"))
        if value["to"] in graph.nodes and not draft.faults:
            with draft.at():
                connection.write()


class _Connection:
    def __init__(self, draft: Draft, value: Value, bound: object) -> None:
        self._draft, self._value, self._bound = draft, value, bound
        self._graph = graph = draft.graph
        self._origin, self._target = value["from"], value["to"]
        self._is_loop = self._target in graph.nodes and self._origin in graph.downstream(self._target)
        self._when = value["when"].strip()
        self._branch = ""
        if isinstance(node := graph.nodes[self._origin], Gate) or (branches_of(node) and type(node) is not Wait):
            self._show("branch")
            draft.places["branch",] = "nodes", self._origin, "branches", "", "whenSpent"  # which has the same choices
            likely = self._likely_branch() if isinstance(node, Gate | Check) else ""
            draft.examples["branch"] = likely if isinstance(node, Gate | Check) else f"None, or {ERROR} for a failure"
            self._branch = value["branch"].strip() or likely
            if isinstance(node, Gate) and not self._branch:
                draft.complain(("branch",), "This is needed.")

    def write(self) -> None:
        draft, edge = self._draft, dict[str, object]()
        self._add_branch()
        unbounded = self._bare_edge_causes("unbounded-loop") if self._is_loop else None
        fix = next((one for fix in unbounded.fixes for one in fix.changes), None) if unbounded else None
        if unbounded and not self._branch and (fix is None or self._ways_on()):
            self._add_gate()
        if unbounded and self._branch:
            self._put_bound(("nodes", self._origin, "branches", self._branch, "maxTraversals"))
        elif isinstance(fix, Put):  # the loop leaves a gate by a detour
            self._put_bound(fix.path)
        at = "edges", len(items_at(draft.root, "edges"))
        draft.places |= {(key,): (*at, key) for key in ("from", "branch", "to", "transmit", *_TEXT_KEYS)}
        if not self._is_loop and ("when",) not in draft.places:
            self._show("when")
            draft.places["when",] = *at, "when"
            edge |= {"when": self._when} if self._when else {}
        draft.change(Append(("edges",), self._ends() | edge | self._transmission()))
        draft.edge = draft.graph.edges[at[1]].id

    def _show(self, *keys: str) -> None:
        self._draft.hidden = [key for key in self._draft.hidden if key not in keys]

    def _ends(self) -> dict[str, object]:
        return {"from": self._origin, **({"branch": self._branch} if self._branch else {}), "to": self._target}

    def _likely_branch(self) -> str:
        node = self._graph.nodes[self._origin]
        free = [key for key in branches_of(node) if not self._graph.taken(self._origin, key)]
        if isinstance(node, Check):
            return node.BAD if self._is_loop else next(iter(free), node.GOOD)
        return next(iter(free), free_name(_AGAIN, branches_of(node)) if self._is_loop else "")

    def _add_branch(self) -> None:
        gate, draft = self._graph.nodes[self._origin], self._draft
        if not isinstance(gate, Gate) or self._branch in gate.branches:
            return
        path = "nodes", self._origin, "branches", self._branch
        with draft.at("branch"):
            check_id(self._branch, "branch")
            draft.notes["branch"] = f"The branch {quoted(self._branch)} is added to the gate."
            has_conditions = gate.decider == "conditions"
            draft.change(Put(path, None, before=gate.default_branch if has_conditions else None))
            if has_conditions:
                self._put_condition(path)

    def _put_condition(self, branch: KeyPath) -> None:
        self._show("when")
        self._draft.places["when",] = *branch, "when"
        self._draft.notes["when"] = f"The gate takes {quoted(str(branch[-1]))} if this is true."
        if self._when:
            put(self._draft, Put((*branch, "when"), self._when))
        else:
            self._draft.complain(("when",), "This is needed.")

    def _bare_edge_causes(self, code: str) -> Finding | None:
        source = self._draft.source
        after = source.edited(self._draft.text_after(Append(("edges",), self._ends()))).analysis
        return next((one for one in new_findings(source.analysis, after) if one.code == code), None)

    def _ways_on(self) -> list[int]:
        return [index for index in self._graph.outgoing[self._origin] if self._graph.edges[index].branch != ERROR]

    def _add_gate(self) -> None:
        """It follows the origin, and takes over the edges that led on from there."""
        draft, value, origin = self._draft, self._value, self._origin
        taken, decider = keys_at(draft.root, "nodes"), value["decidedBy"]
        draft.examples["@gate"] = name = free_name(f"{origin}-verdict", taken)
        with draft.at("@gate"):
            name = new_node_id(value["@gate"], taken) or name
        self._show("@gate", "decidedBy")
        gate: dict[str, object] = {"kind": "gate"} | ({"decidedBy": decider} if decider == "human" else {})
        if decider in _CRITERIA:
            self._show("decisionCriteria")
            draft.examples["decisionCriteria"] = _CRITERIA[decider]
            gate["decisionCriteria"] = value["decisionCriteria"] or _CRITERIA[decider]
        branches = dict.fromkeys((_ONWARD, _AGAIN) if decider in _CRITERIA else (_AGAIN, _ONWARD))
        put(draft, Put(("nodes", name), gate | {"branches": branches}, after=origin))
        draft.places["decidedBy",] = "nodes", name
        draft.places["decisionCriteria",] = "nodes", name, "decisionCriteria"
        if decider not in _CRITERIA:
            self._put_condition(("nodes", name, "branches", _AGAIN))
        changes, entries = written_out(self._graph, onward := self._ways_on())
        for at in (("edges", entries[index]) for index in onward):
            changes += [Put((*at, "from"), name), Put((*at, "branch"), _ONWARD, after="from")]
        place = min((entries[index] - 1 for index in onward), default=None)
        draft.change(*changes, Append(("edges",), {"from": origin, "to": name}, after=place))
        draft.notes["@gate"] = (
            f"This edge closes a loop, so a gate after {quoted(origin)} decides whether to go round again. "
            f"Its branch {quoted(_AGAIN)} leads back, and {quoted(_ONWARD)} leads on."
        )
        self._origin, self._branch = name, _AGAIN

    def _put_bound(self, path: KeyPath) -> None:
        self._show("maxTraversals")
        self._draft.places["maxTraversals",] = path
        way = f"the branch {quoted(str(path[3]))} of {quoted(str(path[1]))}"
        self._draft.notes["maxTraversals"] = f"A loop needs a bound. This one is on {way}."
        with self._draft.at("maxTraversals"):
            if self._bound is None:
                raise Refusal("This is needed.")
            self._draft.change(Put(path, self._bound))

    def _transmission(self) -> dict[str, object]:
        draft, value, graph, target = self._draft, self._value, self._draft.graph, self._target
        if graph.why_no_transmission(self._origin, target, self._branch):
            return {}
        if not (carry := self._carry()):
            return {}
        self._show("outputTag")
        own = "feedback" if carry == "answer" else (graph.source(self._origin) or value["from"]).replace("-", "_")
        draft.examples["outputTag"] = self._awaited_tag() or graph.free_tag(target, own)
        tag = value["outputTag"].strip() or draft.examples["outputTag"]
        token, node = f"<{PREFIX}{tag}>", graph.nodes[target]
        if reads(graph, target, tag):
            draft.notes["outputTag"] = f"{quoted(target)} reads {token} already."
        elif isinstance(node, Command) or (isinstance(node, Step) and not node.prompt_file):
            key = "prompt" if isinstance(node, Step) else "stdin"
            draft.notes["outputTag"] = f"{token} is added to the {key} of {quoted(target)}."
            with draft.at("outputTag"):
                draft.change(AddText(("nodes", target, key), token))
        else:
            draft.notes["outputTag"] = f"Afterwards, write {token} where {quoted(target)} is to read it."
        return {"transmit": True, "outputTag": tag} | ({} if carry == "output" else {"carry": carry})

    def _carry(self) -> str | None:
        """A step that runs again needs the words of the person who sent it back, or else the findings that it lacks."""
        nodes, value = self._draft.graph.nodes, self._value
        if self._is_loop and isinstance(nodes[self._target], Step):
            by_person = isinstance(gate := nodes[self._origin], Gate) and gate.decider == "human"
            if by_person or self._bare_edge_causes("rework-without-findings"):
                self._show("@tell")
                if value["@tell"]:
                    self._draft.notes["@tell"] = f"It gets {'what the person writes' if by_person else 'the findings'}."
                    return "answer" if by_person else "output"
        self._show("transmit", *["carry"] * value["transmit"])
        return value["carry"] if value["transmit"] else None

    def _awaited_tag(self) -> str | None:
        """One that the target reads, and that nothing gives it yet."""
        graph, target = self._graph, self._target
        tokens = (token_name(one) for text in texts_of(graph.nodes[target]).values() for one in TOKEN.finditer(text))
        tags = (one.removeprefix(PREFIX) for one in tokens if one != INPUT and not token_meaning(graph, target, one))
        return next((tag for tag in tags if "." not in tag and graph.free_tag(target, tag) == tag), None)
