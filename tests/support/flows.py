"""Small workflows that many tests share. Their agent is `fake`."""

import json
from itertools import pairwise


def flow(nodes, edges, sessions=("main",), **top):
    """`edges` are "a > b" or "gate.branch > b", or such a text paired with more fields."""

    def edge(entry):
        text, fields = (entry, {}) if isinstance(entry, str) else entry
        origin, target = text.split(" > ")
        name, _, branch = origin.partition(".")
        return {"from": name, "to": target, **({"branch": branch} if branch else {}), **fields}

    if not isinstance(sessions, dict):
        sessions = {name: {} for name in sessions}
    workflow = {
        "version": 2,
        **top,
        "sessions": {name: {"agentServerId": "fake", **fields} for name, fields in sessions.items()},
        "nodes": {"start": {"kind": "start"}, **nodes},
        "edges": [edge(entry) for entry in edges],
    }
    return json.dumps(workflow, indent=2)


def step(prompt="", session="main", **fields):
    return {"kind": "step", "session": session, "prompt": prompt, **fields}


def gate(criteria="Judge.", fields=None, **branches):
    return {"kind": "gate", "decisionCriteria": criteria, "branches": branches, **(fields or {})}


def tagged(edge, tag, **fields):
    return edge, {"transmit": True, "outputTag": tag, **fields}


END = {"kind": "end"}


def one_step(prompt="Work.", session_fields=None, top=None, **fields):
    nodes = {"work": step(prompt, **fields), "done": END}
    return flow(nodes, ["start > work", "work > done"], {"main": session_fields or {}}, **(top or {}))


def two_steps(top=None, **first):
    """The first step's output goes to the second, in another session."""
    nodes = {"first": step("First.", **first), "second": step("Second. <specflow_got>", "other"), "done": END}
    edges = ["start > first", tagged("first > second", "got"), "second > done"]
    return flow(nodes, edges, ["main", "other"], **(top or {}))


def merged(line, *, pause=False, **session):
    """A shell line in a worktree, in place of an agent, and a merge. A person may act at the `pause` between them."""
    nodes = {"work": command(line, session="main"), "land": {"kind": "merge", "session": "main"}, "done": END}
    edges = ["start > work", "work > land", "land > done"]
    if pause:
        nodes["wait"] = step(pauseAfterRun=True)
        edges[1:2] = ["work > wait", "wait > land"]
    return flow(nodes, edges, {"main": {"workspace": "worktree", **session}})


def review_loop(rework=None, gate_fields=None, top=None):
    nodes = {
        "build": step("Build. <specflow_findings>"),
        "review": step("Review. <specflow_work>", "reviewer"),
        "verdict": gate(fields=gate_fields, ok={}, rework=rework or {"maxTraversals": 2}),
        "done": END,
    }
    edges = ["start > build", tagged("build > review", "work"), "review > verdict", "verdict.ok > done"]
    return flow(nodes, [*edges, tagged("verdict.rework > build", "findings")], ["main", "reviewer"], **(top or {}))


def rule(match, *actions, **fields):
    return {
        "match": match,
        "do": [{"say": action} if isinstance(action, str) else action for action in actions],
        **fields,
    }


def verdict(branch, **fields):
    return rule("branchId", json.dumps({"branchId": branch, "reason": f"because {branch}"}), **fields)


def command(run, **fields):
    return {"kind": "command", "run": run, **fields}


def sh(line):
    return {"sh": line}


def report(files, completed=("1",), incomplete=(), texts=None):
    """A step's reply, as an audit wants it."""

    def tasks(ids, **more):
        return [{"taskId": task_id, "task": (texts or {}).get(task_id, "A task"), **more} for task_id in ids]

    changed = [{"path": path, "summary": "Changed."} for path in files]
    said = {"completed": tasks(completed), "incomplete": tasks(incomplete, reason="No time."), "filesChanged": changed}
    return f"Here is my report.\n```json\n{json.dumps(said | {'issues': []})}\n```"


def route(fields=None, **branches):
    """A gate with conditions. A text stands for a branch's `when`."""
    written = {key: {"when": one} if isinstance(one, str) else one for key, one in branches.items()}
    return {"kind": "gate", "branches": written, **(fields or {})}


def failure(**fields):
    return {"kind": "end", "outcome": "failure", **fields}


TRIAGE = {
    "type": "object",
    "required": ["severity", "tests"],
    "properties": {
        "severity": {"enum": ["low", "high"]},
        "tests": {"type": "array", "items": {"type": "string"}},
        "score": {"type": "integer"},
    },
}


def verdicts():
    """Typed variables, conditions on a branch and on edges, a prompt file, an error edge, a wait and a failure end."""
    variables = {
        "specflow_mode": {"schema": {"enum": ["quick", "strict"]}},
        "specflow_rounds": {"schema": {"type": "integer", "minimum": 1}, "defaultValue": 2},
        "specflow_skip": {"schema": {"type": "array"}, "required": False},
    }
    fix = {"kind": "step", "session": "fixer", "promptFile": "prompts/fix.md"}
    nodes = {
        "triage": step("Triage.", outputSchema=TRIAGE),
        "docs": step("Docs, but for <specflow_skip>."),
        "route": route(urgent="triage.output.severity == 'high' and mode == 'strict'", later={}),
        "fix": fix | {"let": {"first": "triage.output.tests[0]"}},
        "rest": {"kind": "wait", "duration": "0.<specflow_rounds>s"},
        "done": END,
        "blocked": failure(exitCode=12, message="Not fixed: <specflow_triage.output.severity>."),
    }
    edges = ["start > triage", "triage > route", ("triage > docs", {"when": "triage.output.tests | length > 5"})]
    edges += ["route.urgent > fix", "route.later > done", "fix.error > rest", "rest > blocked"]
    outputs = {"tests": "<specflow_triage.output.tests>", "severity": "<specflow_triage.output.severity>"}
    top = {
        "description": "Fixes what is urgent.",
        "variables": variables,
        "outputs": outputs | {"docs": "<specflow_docs.output>"},
    }
    text = json.loads(flow(nodes, edges, {"main": {}, "fixer": {"fallback": "spare"}}, **top))
    text["edges"].append({"from": ["fix", "docs"], "to": "done"})
    return json.dumps(text, indent=2)


def set_up_verdicts(project, **script):
    """Both of the fixer's agents fail. Gives the workflow's path."""
    rules = (
        rule("^Triage", '{"severity": "high", "tests": ["a_test"]}'),
        rule("Fix", {"error": {"code": -32603, "message": "Boom <b>"}}),
    )
    project.agents(**{name: project.fake_agent(*rules, name=name, **script).entry for name in ("fake", "spare")})
    project.write({project.workspace.workflow_folders[0] / "prompts/fix.md": "Fix <specflow_first>.\n"})
    return project.workflow(verdicts())


def triage(when="triage.output.severity == 'high'", prompt="Fix <specflow_triage.output.tests.0>.", **top):
    nodes = {
        "triage": step("Triage.", outputSchema=TRIAGE),
        "route": route(urgent=when, later={}),
        "fix": step(prompt, "fixer"),
        "done": END,
    }
    edges = ["start > triage", "triage > route", "route.urgent > fix", "route.later > done", "fix > done"]
    return flow(nodes, edges, ["main", "fixer"], **top)


def call(workflow, given=None, **fields):
    return {"kind": "call", "workflow": workflow, **({"with": given} if given else {}), **fields}


def chain(nodes, sessions=("main",), more=(), **top):
    """The nodes one after another, from a start to an end. `more` are further edges."""
    names = ["start", *nodes, "done"]
    edges = [f"{one} > {other}" for one, other in pairwise(names)]
    return flow({**nodes, "done": END}, [*edges, *more], sessions, **top)


def variables(**schemas):
    """A schema of None stands for plain text."""
    return {f"specflow_{name}": {"schema": schema} if schema else {} for name, schema in schemas.items()}
