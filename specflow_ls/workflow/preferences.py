"""A workspace's `settings.json`."""

from pydantic import Field, StrictBool, StrictStr

from specflow_ls.workflow.fields import Model


class Preferences(Model):
    """The settings of a Specflow workspace."""

    schema_: str = Field("", alias="$schema", description="For editors.")
    bundled_skills: StrictBool = Field(True, description="Whether the skills that come with Specflow LS are found.")
    spec_folder: StrictStr = Field(
        "docs/compose/spec", description="Where `specflow compose` keeps its specs, relative to the workspace."
    )
