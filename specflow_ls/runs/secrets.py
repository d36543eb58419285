"""All the secrets of a run or of a workflow, for whoever stores, shows or sends its texts."""

import os
from collections.abc import Container, Iterable, Iterator, Mapping

from specflow_ls.agents.masking import SHORTEST_LINE, Secrets
from specflow_ls.checks.context import KnownAgents
from specflow_ls.engine.secrets import fitted, given_secrets, shown_variables, used_agents
from specflow_ls.engine.state import State
from specflow_ls.refusal import Refusal
from specflow_ls.runs.masked_text import MaskedText
from specflow_ls.runs.store.folder import RunFolder
from specflow_ls.runs.store.snapshot import present_text, read_state
from specflow_ls.text import listed, quoted
from specflow_ls.workflow.model import Workflow
from specflow_ls.workflow.secrets import Secret, inherited_secrets, mask_for, secrets_in, shown_values, workflow_secrets
from specflow_ls.workspace.agent_files import read_agents
from specflow_ls.workspace.layout import Workspace


def of_processes(state: State, agents: KnownAgents) -> Iterator[Secret]:
    """What no process of this run is given is not looked for."""
    envs = [agents.entries[name].env for name in sorted(used_agents(state, agents.entries)) if name in agents.entries]
    configured = secrets_in(pair for env in envs for pair in env.items())
    return fitted(state.graph.workflow, [*given_secrets(state), *configured, *inherited_secrets(os.environ)])


def secrets_of_run(workspace: Workspace, state: State) -> Secrets:
    (secrets := Secrets()).add(of_processes(state, read_agents(workspace)))
    return secrets


def secrets_in_lines(folder: RunFolder) -> Secrets:
    """For a patch, which puts a sign before each line of a secret, and may hold only some of them.

    No value is stored, so it refuses if the run has masked a secret that this process was not given.
    """
    whole = [*of_processes(state := read_state(folder), read_agents(folder.workspace))]
    lines = (one._replace(value=line.strip()) for one in whole for line in one.value.splitlines())
    (secrets := Secrets()).add([*whole, *(one for one in lines if len(one.value) >= SHORTEST_LINE)])
    if unknown := _unknown_masks(state, secrets):
        raise Refusal(
            f'The patch is withheld: {unknown} "stat" lists the files, and the person can read: '
            f"specflow diff {folder.id}",
            "needs-person",
        )
    return secrets


def check_can_mask_replies(folder: RunFolder, session: str) -> None:
    """A runner that this process starts knows only its secrets, and an agent remembers what it has seen."""
    state = read_state(folder)
    if unknown := _unknown_masks(state, secrets_of_run(folder.workspace, state)):
        chat = f"specflow resume {folder.id} {session}"
        raise Refusal(f"The prompt was not sent: {unknown} The person can chat: {chat}", "needs-person")


def _unknown_masks(state: State, secrets: Secrets) -> str:
    unknown = sorted(name for name in state.masked if not secrets.names_in(mask_for(name)))
    return (
        f"run {state.record.header.id} masked {listed(unknown)}, which this server cannot mask, "
        "since it was not given the value."
        if unknown
        else ""
    )


def masked_workflow(folder: RunFolder, state: State, text: str | None = None) -> MaskedText:
    """The run's present text, or one that is proposed for it."""
    others = of_processes(state, read_agents(folder.workspace))
    return MaskedText(present_text(folder, state.record) if text is None else text, others)


def secrets_of_workflow(workflow: Workflow, values: Mapping[str, str] | None = None) -> Secrets:
    """Before there is a run."""
    (secrets := Secrets()).add([*workflow_secrets(workflow, values or {}), *inherited_secrets(os.environ)])
    return secrets


def secrets_before_run(
    workflow: Workflow, values: Mapping[str, str], agents: KnownAgents, used: Iterable[str], but: Container[Secret] = ()
) -> Secrets:
    """With those of the agents that it will use."""
    own = (secret for secret in workflow_secrets(workflow, values) if secret not in but)
    (secrets := Secrets(inherited=os.environ)).add(own)
    secrets.add(
        secrets_in(pair for name in used if name in agents.entries for pair in agents.entries[name].env.items())
    )
    return secrets


def masked_variables(state: State, secrets: Secrets) -> dict[str, str]:
    return {name: secrets.mask(value) for name, value in shown_variables(state).items()}


def masked_values(workflow: Workflow, given: Mapping[str, str]) -> dict[str, str]:
    """Of all its variables, for a person who is about to start it."""
    secrets = secrets_of_workflow(workflow, given)
    values = {name: given.get(name, variable.default_value) for name, variable in workflow.variables.items()}
    return {name: secrets.mask(value) for name, value in shown_values(workflow, values).items()}


def check_unmasked(workspace: Workspace, workflow: Workflow, values: Mapping[str, str]) -> None:
    """For values that come from a model or a form, either of which may hand back a mask that it was shown."""
    agents = read_agents(workspace)
    secrets = secrets_before_run(workflow, {}, agents, agents.entries)
    for variable, value in values.items():
        if names := secrets.names_in(value):
            raise Refusal(
                f"The value of {quoted(variable)} holds a mask in place of {listed(names)}. "
                "A person has to give the whole value, or it can be left to its default."
            )
