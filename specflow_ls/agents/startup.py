"""For a process of our own that is about to import the ACP SDK, which is most of its start."""

import gc

from pydantic import BaseModel


def make_sdk_import_cheaper() -> None:
    gc.freeze()
    gc.set_threshold(50_000)  # at the default, collecting takes a third of the time
    BaseModel.model_config["defer_build"] = True  # it has over 300 models, of which few are ever used
