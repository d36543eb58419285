"""The run's sessions: opens each when it is needed, and loads it again after a restart."""

import os
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import anyio
from anyio.abc import TaskGroup

from specflow_ls.agents.acp.agent import AcpAgent
from specflow_ls.agents.acp.errors import Rejected
from specflow_ls.agents.acp.session import AcpSession
from specflow_ls.agents.headless import headless_turn
from specflow_ls.agents.pool import AgentPool, share_a_process
from specflow_ls.agents.program import Program, find_program, moved_to, rehearsal_program, started_with_folder
from specflow_ls.agents.tool_rules import ToolRules
from specflow_ls.agents.turn import AgentLeft, Final, Leniency, Listener, Prompt, TurnFailed
from specflow_ls.engine import events as ev
from specflow_ls.engine.addresses import ATTEMPT_TREE, MAIN_TREE, Address, SessionId, TreeId
from specflow_ls.engine.decide import decide
from specflow_ls.engine.secrets import edge_uses, output_uses
from specflow_ls.engine.skills import skills_within_reach
from specflow_ls.engine.step_questions import read_asking
from specflow_ls.refusal import Refusal
from specflow_ls.runs.observe import lost_session
from specflow_ls.runs.runner.history import as_sent, history_for
from specflow_ls.runs.runner.run_writer import RunWriter
from specflow_ls.runs.runner.takeovers import firm_model, leniency
from specflow_ls.runs.runner.trees import Trees
from specflow_ls.text import quoted
from specflow_ls.workflow.agent_file import HeadlessAgent
from specflow_ls.workflow.names import uses_run_dir
from specflow_ls.workflow.nodes import Step
from specflow_ls.workflow.settings import Settings
from specflow_ls.workspace.agent_files import read_agents
from specflow_ls.workspace.file_times import changed_since


class _NotLoaded(Exception):
    pass


class Sessions:
    def __init__(self, writer: RunWriter, tasks: TaskGroup, trees: Trees) -> None:
        self.chats = Counter[SessionId]()  # that are open
        # One session takes one turn at a time.
        self.locks: defaultdict[SessionId, anyio.Lock] = defaultdict(lambda: anyio.Lock(fast_acquire=True))
        self._writer = writer
        self.secrets = writer.secrets
        self._trees = trees
        self._pool = AgentPool(tasks, writer.log.write)
        self._open: dict[SessionId, AcpSession] = {}
        self._programs: dict[str, Program] = {}
        self._last_programs: dict[SessionId, Program] = {}  # with which each session was last opened, or tried to be
        self._uses_run_dir: dict[int, bool] = {}  # by revision
        self.read_agent_files()

    def read_agent_files(self) -> None:
        self._known = read_agents(self._writer.folder.workspace)
        self._programs.clear()
        self.secrets.learn(self._known)

    def is_headless(self, session: SessionId) -> bool:
        header = self._writer.record.header
        return not header.rehearsal and isinstance(self._known.entries.get(header.sessions[session]), HeadlessAgent)

    @property
    def run_dir(self) -> Path | None:
        """None if the workflow does not use it."""
        if (revision := self._writer.record.revision) not in self._uses_run_dir:
            self._uses_run_dir[revision] = uses_run_dir(self._writer.state.graph)
        return self._writer.folder.artifacts if self._uses_run_dir[revision] else None

    async def has_changed_run_dir(self, since: int) -> bool:
        return (folder := self.run_dir) is not None and await anyio.to_thread.run_sync(changed_since, folder, since)

    def program(self, session: SessionId) -> Program:
        """In the session's worktree, once it has one. The files that the run was given stay within its reach."""
        program, header = self._in_main_tree(session), self._writer.record.header
        if item := self._writer.state.item_around(session):
            program = replace(program, owner=item)
        if (tree := self._tree_of(session)) != MAIN_TREE or header.checkout:
            program = moved_to(program, self._trees.home.top, self._trees.top(tree))
            program = replace(program, env={**self._trees.variables(tree), **program.env})
        if self.run_dir and self._writer.state.session(session):
            program = started_with_folder(program, self.run_dir)
        if header.paths:
            given = Path(os.path.commonpath([Path(path).parent for path in header.paths]))
            program = replace(program, fixed_folder=given)
            if not given.is_relative_to(program.cwd.resolve()):
                return replace(program, additional_directories=(*program.additional_directories, given))
        return program

    async def provide_tree(self, session: SessionId) -> None:
        await self._trees.provide(self._tree_of(session), None, self.secrets)

    def _tree_of(self, session: SessionId) -> TreeId:
        tree = self._writer.state.tree_of(session)
        is_known = tree == ATTEMPT_TREE or tree in self._writer.record.evidence.trees
        return tree if is_known or self._trees.is_scratch(tree) else MAIN_TREE

    def _in_main_tree(self, session: SessionId) -> Program:
        folder, header = self._writer.folder, self._writer.record.header
        if (agent := header.sessions[session]) not in self._programs:
            self._programs[agent] = (
                rehearsal_program(folder.workspace.root, folder.rehearsal_sessions)
                if header.rehearsal
                else find_program(agent, self._known, folder.workspace.root, may_update=False)
            )
        return self._programs[agent]

    @property
    def can_be_loaded(self) -> bool:
        """Whether ending the agents now would lose no conversation."""
        known = self._writer.record.sessions  # one that is lost was left by a takeover or a rewind
        agents = (session.agent for name, session in self._open.items() if not (name in known and known[name].lost))
        return all(_reopening(agent) or not agent.alive for agent in agents)

    async def why_read_only(self, name: SessionId, listener: Listener) -> str | None:
        """Makes a session ready for a chat, or says why there can be none."""
        await self._leave_earlier_agent(name)
        await self.provide_tree(name)
        program = self.program(name)
        if program.headless:
            return f"The headless agent {quoted(program.agent)} keeps no conversation."
        is_new = self._writer.record.sessions[name].lost  # to an agent that took it over, which has nothing to load
        if not (is_new or self._is_open(name) or _reopening(await self._pool.connect(program, self.secrets))):
            return f"Agent {quoted(program.agent)} can neither resume nor load a session."
        try:
            session = await self._session(name, listener, may_begin=False)
        except _NotLoaded as failure:  # which may pass, so nothing is given up until there is a prompt
            listener.report("notice", text=lost_session(name, str(failure)))
            return None
        if cut_off := self._writer.state.unsettled.get(name):
            try:
                await session.settings.apply(cut_off | self._writer.state.own_settings[name], self._leniency(name))
            except TurnFailed as failure:  # which may be why the step failed
                listener.report("notice", text=str(failure))
        return None

    async def turn(self, name: SessionId, prompt: Prompt, listener: Listener, *, aside: bool = False) -> str:
        """An `aside` goes to a fork, where the agent can fork. Hold the session's lock."""
        await self._leave_earlier_agent(name)
        await self.provide_tree(name)
        try:
            had_started = self._pool.has(self.program(name))
        except Refusal as refusal:
            raise TurnFailed(str(refusal), lasting=True) from None
        try:
            return await self._turn(name, prompt, listener, aside)
        except AgentLeft:
            if not had_started:
                raise
        listener.report("notice", text="The agent exited between turns, so it is started again.")
        return await self._turn(name, prompt, listener, aside)

    def for_reply(self, prompt: Prompt, node: Address, edge: int | None = None) -> Prompt:
        """For a turn whose reply is a node's output, or the handoff for `edge`. A command may make a secret of it."""
        at = self._writer.state.node(node)
        graph, step = at.scope.graph, at.model
        uses = output_uses(at) if edge is None else edge_uses(graph, [graph.edges[edge]])
        if edge is None and not (isinstance(step, Step) and step.output_schema is None):  # its JSON has to be read
            uses = [use for use in uses if use.is_stored_first or (use.path and isinstance(step, Step))]
        if not self.secrets.is_awaited(uses):
            return prompt

        def mask_reply(reply: str) -> str:
            return self.secrets.mask(reply) if read_asking(reply) else self.secrets.keep(reply, uses)

        return replace(prompt, mask_reply=mask_reply)

    async def let_go(self, name: SessionId) -> None:
        """Ends the session's agent if that costs nothing. Either way the session is loaded anew for its next turn."""
        agent = self._writer.record.sessions[name].agent
        others = (other for other, session in self._writer.record.sessions.items() if session.agent == agent)
        if not self.can_be_loaded:
            return
        self._open.pop(name, None)
        if not any(self.locks[other].locked() for other in others if other != name):
            await self._pool.release(self.program(name))

    async def _turn(self, name: SessionId, prompt: Prompt, listener: Listener, aside: bool) -> str:
        program, record = self.program(name), self._writer.record
        session = None if program.headless else await self._session(name, listener)
        owed_history = record.sessions[name].owed_history
        history = history_for(self._writer.folder, name, record.sessions[name], is_headless=program.headless)
        prompt = replace(prompt, leniency=self._leniency(name))
        prompt = self._for_headless(name, prompt) if program.headless else prompt
        listener.report("prompt", text=self.secrets.mask(prompt.text))
        prompt = replace(prompt, text=as_sent(prompt.text, history, self.secrets))
        if session is None:
            return await headless_turn(program, prompt, self.secrets, listener)
        written, session.rules = self._writer.state.session(name), self._rules(name)  # an edit may have changed them
        skills = skills_within_reach(record.header.skills, written.skills if written else {})
        attached = [*prompt.paths, *(image.path for image in prompt.images)]
        session.agent.services.reach.let_read(skills, [prompt.root / path for path in attached])
        prompt = replace(prompt, counting_models=record.counting_models[record.sessions[name].agent])
        if aside:
            of_steps, since = self._standing(name)
            return await session.aside(prompt, of_steps | since, listener, may_fork=not owed_history)
        return await session.turn(prompt, listener)

    def _for_headless(self, name: SessionId, prompt: Prompt) -> Prompt:
        agent = quoted(self._writer.record.sessions[name].agent)
        if self._rules(name).denied:  # an agent file may have changed since the checks saw it
            message = f'Session {quoted(name)} has "deny", which the headless agent {agent} cannot be held to.'
            raise TurnFailed(message, lasting=True)
        if model := firm_model(self._writer.record, name):
            raise Final(f"The headless agent {agent} cannot be given the model {quoted(model)}.")
        standing = self._writer.state.settings[name]
        return replace(prompt, settings=standing | prompt.settings) if prompt.leniency else prompt

    def _standing(self, name: SessionId) -> tuple[Settings, Settings]:
        """What its steps have set, and what was chosen since: by its agent, or by a person at Continue."""
        state, session = self._writer.state, self._writer.record.sessions[name]
        of_steps, own, model = state.settings[name], state.own_settings[name], state.record.model_for(name)
        if not model or model == of_steps.options.get("model"):
            return of_steps, own
        chosen = Settings(options={"model": model})
        if session.left:  # the earlier model was another agent's, and the model decides which options exist
            return of_steps | chosen, own
        return of_steps, chosen | own if session.has_replied else own  # or else its first step sets it

    def _rules(self, name: SessionId) -> ToolRules:
        if (written := self._writer.state.session(name)) is None or self._writer.record.header.rehearsal:
            return ToolRules()
        return ToolRules(frozenset(written.deny), self.run_dir)

    def _leniency(self, name: SessionId) -> Leniency | None:
        return leniency(self._writer.record, name, lambda text: self._trees.notice(self.secrets.mask(text)))

    async def _leave_earlier_agent(self, name: SessionId) -> None:
        """After a takeover. Its process ends with the last session that has used it."""
        earlier = self._last_programs.get(name)
        if earlier is None or earlier.agent == self._writer.record.sessions[name].agent:
            return
        with anyio.CancelScope(shield=True):
            del self._last_programs[name]
            if session := self._open.pop(name, None):
                await session.agent.services.end_terminals(session.id)
                await session.close()
            if not any(share_a_process(earlier, other) for other in self._last_programs.values()):
                await self._pool.release(earlier)

    @property
    def started(self) -> dict[SessionId, Program]:
        """Those that may have a process."""
        return self._last_programs

    def would_be_lost(self, name: SessionId) -> bool:
        """Whether its conversation ends with its agent."""
        return (session := self._open.get(name)) is not None and session.agent.alive and not _reopening(session.agent)

    async def end(self, name: SessionId, program: Program, *, keeps_process: bool, may_pass_on: bool) -> None:
        """Take it out of `started` first. A later turn or chat loads it again."""
        if (session := self._open.pop(name, None)) and (keeps_process or may_pass_on):
            await session.agent.services.end_terminals(session.id)
            await session.close()
        if not keeps_process and not any(share_a_process(program, other) for other in self._last_programs.values()):
            await self._pool.release(program, may_pass_on=may_pass_on)

    @property
    def has_spares(self) -> bool:
        return self._pool.has_spares

    async def end_spares(self) -> None:
        await self._pool.close(only_spares=True)

    async def close(self) -> None:
        """Ends the agents. If the run is over, or about to be, their scratch trees go with them."""
        self._last_programs.clear()
        self._open.clear()
        await self._pool.close()
        scratch = [name for name in self._writer.record.sessions if self._trees.is_scratch(self._tree_of(name))]
        is_attempt = self._writer.record.header.attempt is not None
        if (scratch or is_attempt) and (
            self._writer.record.ending or isinstance(decide(self._writer.state), ev.RunEnded)
        ):
            if is_attempt and not any(lock.locked() for lock in self.locks.values()):
                await self._trees.remove_attempt_tree()
            for name in (name for name in scratch if not self.locks[name].locked()):  # or a person is in it
                async with self.locks[name]:
                    await self._trees.remove_scratch(self._tree_of(name))

    def _is_open(self, name: SessionId) -> bool:
        session, wanted = self._open.get(name), self._writer.record.sessions[name].acp_session_id
        return (
            session is not None
            and session.agent.alive
            and session.id == wanted
            and session.agent.process.program.agent == self.program(name).agent
        )

    async def _session(self, name: SessionId, listener: Listener, *, may_begin: bool = True) -> AcpSession:
        if not self._is_open(name):
            if (stale := self._open.pop(name, None)) and stale.agent.alive:
                await stale.close()  # a `fresh` session's last conversation
            self._last_programs[name] = program = self.program(name)
            agent = await self._pool.connect(program, self.secrets)
            session = await self._load_or_begin(name, agent, listener, may_begin)
            session.cost_usd = self._writer.record.sessions[name].cost_usd
            of_steps, since = self._standing(name)
            await session.settings.apply(of_steps, self._leniency(name))  # most agents forget them
            try:
                await session.settings.apply(since, self._leniency(name))
            except TurnFailed as failure:  # which no edit of the workflow could fix
                listener.report("notice", text=str(failure))
            self._open[name] = session
        return self._open[name]

    async def _load_or_begin(self, name: SessionId, agent: AcpAgent, listener: Listener, may_begin: bool) -> AcpSession:
        written = self._writer.state.session(name)
        servers = written.mcp_servers if written else []
        taken_over = lost = self._writer.record.sessions[name].lost
        if earlier := self._writer.record.sessions[name].acp_session_id:
            lost = f"Agent {quoted(agent.process.program.agent)} cannot load sessions."
            for method in _reopening(agent):
                try:
                    return await AcpSession.open(agent, servers, method, earlier, self._rules(name))
                except Rejected as error:
                    if error.login_needed:
                        raise
                    lost = str(error)
        if lost and not may_begin and not taken_over:
            raise _NotLoaded(lost)
        session = await AcpSession.open(agent, servers, "new", rules=self._rules(name))
        self._writer.add(
            ev.SessionOpened(session=name, acp_session_id=session.id, lost=lost, planned=bool(taken_over) or None)
        )
        if not self._writer.commit():
            raise TurnFailed(str(self._writer.trouble))
        if lost:
            listener.report(
                "notice",
                text=f"{lost} It gets the earlier prompts and replies." if taken_over else lost_session(name, lost),
            )
        else:
            listener.report("begun")
        return session


def _reopening(agent: AcpAgent) -> list[str]:
    """Resume comes first, since it does not replay the history."""
    return [method for method in ("resume", "load") if agent.can(method)]
