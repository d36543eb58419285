"""The ACP agents that a runner has started: one process per agent, tree and owner, started when first needed."""

from collections import Counter, defaultdict
from pathlib import Path
from weakref import WeakKeyDictionary

import anyio
from anyio.abc import TaskGroup

from specflow_ls.agents.acp.agent import AcpAgent
from specflow_ls.agents.masking import Secrets
from specflow_ls.agents.processes.process import AgentProcess
from specflow_ls.agents.program import Program
from specflow_ls.agents.turn import Report, TurnFailed

_Key = tuple[str, Path, str]
_MOST_OWNERS = 50  # of one process. Codex and OpenCode keep about 3 MB of each session that they have closed


class AgentPool:
    def __init__(self, tasks: TaskGroup, report: Report) -> None:
        self._tasks = tasks
        self._report = report
        self._agents: dict[_Key, AcpAgent] = {}
        self._spares: list[AcpAgent] = []  # with no session, for the next owner
        self._owners = WeakKeyDictionary[AcpAgent, int]()  # that each has had
        self._starting: defaultdict[_Key, anyio.Lock] = defaultdict(anyio.Lock)
        self._starts_begun, self._starts_ended = Counter[str](), Counter[str]()  # by agent

    @property
    def has_spares(self) -> bool:
        return bool(self._spares)

    def has(self, program: Program) -> bool:
        return _key(program) in self._agents or self._spare_for(program) is not None

    async def connect(self, program: Program, secrets: Secrets) -> AcpAgent:
        async with self._starting[key := _key(program)]:
            if key not in self._agents and self._spares:
                self._spares.remove(spare := self._spare_for(program) or self._spares[0])
                if _key(spare.process.program)[:2] == key[:2]:
                    self._agents[key] = spare
                else:
                    await spare.close()  # so that there are never more agents than owners at work
            if agent := self._agents.get(key):
                if agent.alive:
                    return agent
                await agent.close(patience=0)
            self._agents[key] = agent = await self._start_among_others(program, secrets)
            return agent

    async def _start_among_others(self, program: Program, secrets: Secrets) -> AcpAgent:
        """Processes that start together in a new home folder may trip over the files that each sets up there."""
        name = program.agent
        ended = self._starts_ended[name]
        self._starts_begun[name] += 1
        try:
            return await self._start(program, secrets)
        except TurnFailed:
            if self._starts_begun[name] == ended + 1:  # no other start was under way meanwhile
                raise
            return await self._start(program, secrets)
        finally:
            self._starts_ended[name] += 1

    async def _start(self, program: Program, secrets: Secrets) -> AcpAgent:
        process = await AgentProcess.start(program, program.argv, secrets, self._report)
        self._tasks.start_soon(process.watch)
        try:
            agent = AcpAgent(process, self._tasks)
            await agent.initialize()
        except BaseException:
            await process.end()
            raise
        return agent

    async def release(self, program: Program, *, may_pass_on: bool = False) -> None:
        """Only an agent that can close its sessions is passed on. Any other would grow with each owner."""
        if (lock := self._starting.get(key := _key(program))) and not lock.locked():
            del self._starting[key]
        if agent := self._agents.pop(key, None):
            owners = self._owners[agent] = self._owners.get(agent, 0) + 1
            if may_pass_on and owners < _MOST_OWNERS and agent.alive and agent.can("close") and not agent.sessions:
                self._spares.append(agent)
            else:
                await agent.close()

    async def close(self, *, only_spares: bool = False) -> None:
        agents, self._spares = self._spares, []
        if not only_spares:
            agents, self._agents = [*agents, *self._agents.values()], {}
        with anyio.CancelScope(shield=True):
            async with anyio.create_task_group() as closing:
                for agent in agents:
                    closing.start_soon(agent.close)

    def _spare_for(self, program: Program) -> AcpAgent | None:
        return next((one for one in self._spares if _key(one.process.program)[:2] == _key(program)[:2]), None)


def share_a_process(one: Program, other: Program) -> bool:
    return _key(one) == _key(other)


def _key(program: Program) -> _Key:
    return program.agent, program.cwd, program.owner
