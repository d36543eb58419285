"""`specflow skills`."""

import json
from argparse import Namespace

from specflow_ls.cli import exits
from specflow_ls.cli.notes import complain
from specflow_ls.cli.table import print_table
from specflow_ls.cli.workspace import current_workspace
from specflow_ls.text import one_line
from specflow_ls.workspace.skills import known_skills


def skills(arguments: Namespace) -> int:
    found = known_skills(current_workspace()).by_name.values()
    if arguments.json:
        rows = [
            {key: getattr(skill, key) for key in ("name", "description", "origin", "path", "fault")}
            | {"forModels": skill.for_models}
            for skill in found
        ]
        print(json.dumps(rows, indent=2))
        return exits.SUCCESS
    usable = [(f"/{skill.name}", skill.origin, one_line(skill.description)) for skill in found if not skill.fault]
    print_table([("SKILL", "FROM", "DESCRIPTION"), *usable] if usable else [("There is no skill.",)])
    for skill in (skill for skill in found if skill.fault):
        complain(f"The skill in {skill.path} cannot be used. {skill.fault}")
    return exits.SUCCESS
