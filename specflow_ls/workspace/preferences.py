"""Reads the settings files."""

import json
from pathlib import Path, PurePath
from typing import TypeVar

from pydantic import ValidationError

from specflow_ls.refusal import Refusal
from specflow_ls.syntax.json_text import load_json
from specflow_ls.text import quoted, suggestion
from specflow_ls.workflow.preferences import LocalPreferences, Notify, Preferences
from specflow_ls.workspace.agent_files import agent_file_text
from specflow_ls.workspace.layout import Workspace

_Model = TypeVar("_Model", bound=LocalPreferences)


def read_preferences(workspace: Workspace) -> Preferences:
    name = workspace.relative(workspace.settings)
    preferences = read_settings_file(workspace.settings, name, Preferences)
    folder = PurePath(preferences.spec_folder)
    if folder.is_absolute() or ".." in folder.parts or not folder.parts:
        raise Refusal(f'The "specFolder" in {name} must be a folder inside the workspace, such as "docs/specs".')
    return preferences


def read_settings_file(path: Path, name: str, model: type[_Model]) -> _Model:
    try:
        return model.model_validate(load_json(agent_file_text(path).strip() or "{}"))
    except json.JSONDecodeError as error:
        raise Refusal(f"{name} is not valid JSON at line {error.lineno}: {error.msg}.", "invalid-input") from None
    except ValidationError as invalid:
        fault = min(invalid.errors(), key=lambda one: one["type"] != "extra_forbidden")  # a typo also makes a gap
        if not fault["loc"]:
            raise Refusal(f"{name} must hold a JSON object.", "invalid-input") from None
        key, last = quoted(".".join(map(str, fault["loc"]))), str(fault["loc"][-1])
        if fault["type"] == "extra_forbidden":
            if len(fault["loc"]) == 1 and last in Preferences.described_keys():
                raise Refusal(f"{name} has {key}, which belongs in settings.json.", "invalid-input") from None
            advice = suggestion(last, (model if len(fault["loc"]) == 1 else Notify).described_keys())
            raise Refusal(f"{name} has the unknown key {key}. {advice}", "invalid-input") from None
        if fault["type"] == "missing":
            raise Refusal(f"{name} lacks {key}.", "invalid-input") from None
        why = 'It takes an object with "command"' if fault["type"] == "model_type" else fault["msg"]
        raise Refusal(f"{name} has a wrong {key}: {why.replace('Value error,', 'It takes')}.") from None
