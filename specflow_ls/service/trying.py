"""Try: one step or gate again, alone. Each attempt is a small run of its own, which is stored with the run."""

from itertools import product, takewhile

from filelock import FileLock

from specflow_ls.agents.program import find_program
from specflow_ls.checks.analysis import Analysis, as_revision_of
from specflow_ls.engine import events as ev
from specflow_ls.engine.addresses import MAIN_TREE, Address, SessionId, outermost
from specflow_ls.engine.continuation import unended
from specflow_ls.engine.nodes.common import started
from specflow_ls.engine.rewinding import Division, Moment, divide, find_moment
from specflow_ls.engine.state import State
from specflow_ls.refusal import Refusal
from specflow_ls.runs.earlier_files import copy_log, copy_run_dir
from specflow_ls.runs.observe import Run
from specflow_ls.runs.runnable import runnable
from specflow_ls.runs.status import descendants
from specflow_ls.runs.store.folder import RunFolder
from specflow_ls.runs.store.snapshot import first_text
from specflow_ls.runs.texts import last_taken
from specflow_ls.service.inheriting import Inheritance
from specflow_ls.service.options import TryOptions
from specflow_ls.service.start import storing_run
from specflow_ls.service.undoing import check_is_at_rest
from specflow_ls.text import quoted
from specflow_ls.workflow.nodes import Gate, Step
from specflow_ls.workspace.agent_files import read_agents

MOST_ATTEMPTS = 20  # of one request
_DEFAULT: list[str | None] = [None]


def try_node(
    run: Run, options: TryOptions, present: Analysis, permissions: ev.Permissions | None = None
) -> list[RunFolder]:
    """Returns once each attempt has its runner. None starts unless all can. `present` is the workflow as it is now."""
    check_is_at_rest(run)
    agents, models = [*dict.fromkeys(options.agents)], [*dict.fromkeys(options.models)]
    if (count := max(len(agents), 1) * max(len(models), 1) * options.times) > MOST_ATTEMPTS:
        raise Refusal(f"That would be {count} attempts, and {MOST_ATTEMPTS} are the most at one time.", "invalid-input")
    events, workspace = unended(run.events()), run.folder.workspace
    moment = find_moment(run.header, events, options.node, options.activation)
    if run.record.is_container(moment.node):
        inside = next((name for name in descendants(run.record, moment.node) if run.header.nodes[name].session), None)
        example = f", such as {quoted(run.shown(inside))}" if inside else ""
        raise Refusal(f"Try takes one step, so name one inside {quoted(moment.node)}{example}.", "invalid-input")
    if not (session := run.header.nodes[moment.node].session):
        raise _no_agent(moment.node)
    division, planned = divide(run.header, events, moment), []
    edited = None if _had_the_file(run, division, present) else present
    for agent, model in product([*agents] or _DEFAULT, [*models] or _DEFAULT):
        inheritance = _inheritance(run, division, moment, edited, agent)
        state = inheritance.state
        session = state.node(moment.node).session or session
        of_item = agent or run.header.sessions.get(session) if run.record.is_item(moment.node) else None
        agent = of_item or state.record.sessions[session].agent
        find_program(agent, read_agents(workspace), workspace.root, may_update=False)
        is_other = agent != _agent_at(run, division, session)
        if model is not None and not model.strip():
            raise Refusal("The name of an agent or a model cannot be empty.", "invalid-input")
        model = model or (None if is_other else run.record.model_for(session))
        attempt = _attempt(run, state, division, moment, is_other)
        planned += [(inheritance, attempt, {session: agent}, {session: model} if model else {})] * options.times
    folders = []
    with FileLock(workspace.runs / ".continue.lock"):
        for inheritance, attempt, chosen_agent, chosen_model in planned:
            with storing_run(workspace, inheritance.text.encode(), run.folder) as folder:
                copy_log(run, folder, division, with_beside=False)
                copy_run_dir(run, folder, inheritance.state.record.evidence.run_dir, with_persons_edits=False)
                inheritance.launch(
                    folder,
                    attempt=attempt.model_copy(update={"number": int(folder.path.name)}),
                    agents=chosen_agent,
                    models=chosen_model,
                    jobs=options.jobs,
                    permissions=permissions or run.header.permissions,
                    dynamic=False,
                    continued_from=None,
                    again_from=None,
                    rewind=None,
                )
            folders.append(folder)
    return folders


def _had_the_file(run: Run, division: Division, present: Analysis) -> bool:
    """Whether the file has nothing new for that moment. A skill may have changed, though the file has not."""
    if any(isinstance(one, ev.Revised) and (one.from_file or one.file_text) for one in division.beside):
        return False
    return (present.text, present.files) == last_taken(run) and (run.was_edited or not run.header.skills)


def _inheritance(
    run: Run, division: Division, moment: Moment, edited: Analysis | None, agent: str | None
) -> Inheritance:
    """Up to the node's start. The run's conversations are not the attempt's to use."""
    graph, node = runnable(as_revision_of(first_text(run.folder), edited)) if edited else None, moment.node
    if graph and outermost(node) not in graph.nodes:
        raise Refusal(f"The workflow no longer has a node {quoted(outermost(node))}.", "not-found")
    session = (graph.session(node) if graph else None) or run.header.nodes[node].session or ""
    inheritance = Inheritance(run, division.before, {} if agent is None else {session: agent}, {})
    inheritance.go_on(edited, may_reshape=True, keeps_text=True)
    at = (state := inheritance.state).node(node)
    if not (isinstance(at.model, Step) or (isinstance(at.model, Gate) and at.model.decider == "agent")):
        raise _no_agent(node)
    if not state.is_next(node):
        again = f"specflow continue {run.id} --from-edit"
        raise Refusal(
            f"{quoted(node)} now waits for a node that run {run.id} did not have. This runs both: {again}",
            "wrong-state",
        )
    for by_person in (one for one in division.beside if isinstance(one, ev.RunDirChanged) and not one.by):
        inheritance.add(by_person)
    inheritance.add(ev.Rewound(sessions=[*state.record.sessions]))
    inheritance.add(started(state, node))
    return inheritance


def _agent_at(run: Run, division: Division, session: SessionId) -> str | None:
    changes = (one.agent for one in division.before if isinstance(one, ev.HandedOver) and one.session == session)
    return [run.first_header.sessions.get(session) or run.header.sessions.get(session), *changes][-1]


def _attempt(run: Run, state: State, division: Division, moment: Moment, has_other_agent: bool) -> ev.Attempt:
    """A gate with no snapshot of its own has seen the tree as its step left it."""
    events = takewhile(lambda one: not (isinstance(one, ev.NodeFinished) and one.node == moment.node), division.dropped)
    entered = (one for one in events if isinstance(one, ev.TreeBefore | ev.ScratchSet | ev.TreeSeen))
    own = next((one for one in entered if one.node == moment.node), None)
    tree, trees = own.tree if own else state.node(moment.node).tree, state.record.evidence.trees
    last = trees.get(tree) or trees.get(MAIN_TREE)
    if (files := own.snapshot if own else last.seen if last else None) is None:
        raise Refusal(f"Git gave no snapshot before {quoted(moment.node)}, so its files are not known.", "wrong-state")
    made = known.made if (known := run.record.evidence.trees.get(tree)) and files.exact else None
    return ev.Attempt(
        of=run.id,
        number=0,
        node=moment.node,
        activation=moment.activation,
        tree=tree,
        files=files,
        commit=made.commit if made else files.head.partition(" ")[0],
        keeps_changes=isinstance(state.node(moment.node).model, Step)
        and not state.is_scratch(tree)
        and state.node(moment.node).own_place != "scratch",
        has_other_agent=has_other_agent,
    )


def _no_agent(node: Address) -> Refusal:
    return Refusal(
        f"No agent works for {quoted(node)}. Try takes a step, or a gate that an agent decides.", "invalid-input"
    )
