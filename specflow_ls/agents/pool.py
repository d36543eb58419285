"""The ACP agents that a runner has started: one process per agent and tree, started when first needed."""

from collections import defaultdict
from pathlib import Path

import anyio
from anyio.abc import TaskGroup

from specflow_ls.agents.acp.agent import AcpAgent
from specflow_ls.agents.masking import Secrets
from specflow_ls.agents.processes.process import AgentProcess
from specflow_ls.agents.program import Program
from specflow_ls.agents.turn import Report


class AgentPool:
    def __init__(self, tasks: TaskGroup, report: Report) -> None:
        self._tasks = tasks
        self._report = report
        self._agents: dict[tuple[str, Path], AcpAgent] = {}
        self._starting: defaultdict[tuple[str, Path], anyio.Lock] = defaultdict(anyio.Lock)

    def has(self, program: Program) -> bool:
        return _key(program) in self._agents

    async def connect(self, program: Program, secrets: Secrets) -> AcpAgent:
        async with self._starting[_key(program)]:
            if agent := self._agents.get(_key(program)):
                if agent.alive:
                    return agent
                await agent.close(patience=0)
            process = await AgentProcess.start(program, program.argv, secrets, self._report)
            self._tasks.start_soon(process.watch)
            try:
                agent = AcpAgent(process, self._tasks)
                await agent.initialize()
            except BaseException:
                await process.end()
                raise
            self._agents[_key(program)] = agent
            return agent

    async def release(self, program: Program) -> None:
        if agent := self._agents.pop(_key(program), None):
            await agent.close()

    async def close(self) -> None:
        agents, self._agents = self._agents, {}
        with anyio.CancelScope(shield=True):
            async with anyio.create_task_group() as closing:
                for agent in agents.values():
                    closing.start_soon(agent.close)


def share_a_process(one: Program, other: Program) -> bool:
    return _key(one) == _key(other)


def _key(program: Program) -> tuple[str, Path]:
    return program.agent, program.cwd
