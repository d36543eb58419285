"""Masks what a person types as it arrives. Later it is stored, shortened and escaped, which would hide a secret."""

import os
from typing import TypeVar

from pydantic import BaseModel

from specflow_ls.agents.masking import Secrets
from specflow_ls.workspace.agent_files import read_agents
from specflow_ls.workspace.layout import Workspace

_Model = TypeVar("_Model", bound=BaseModel)


def known_secrets(workspace: Workspace) -> Secrets:
    """Of every agent, since a draft may go to any."""
    return Secrets([entry.env for entry in read_agents(workspace).entries.values()], os.environ)


def masked(model: _Model, secrets: Secrets, *names: str) -> _Model:
    """With all the text in these fields masked."""
    fields = model.model_dump(by_alias=True, exclude_unset=True)
    return model.model_validate(fields | {name: secrets.mask_all(fields[name]) for name in names if name in fields})
