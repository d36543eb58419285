"""Questions that do not fit a message, and a gate with all that a gate can show."""

from tests.support.flows import END, flow, gate, step, tagged

ENDING = "git push --force"
COMMAND = " && ".join([*(f'echo "checking part {number} of the build"' for number in range(32)), ENDING])
SHELL = {"title": "Bash", "kind": "execute", "rawInput": {"command": COMMAND, "description": "Check the build"}}
EDIT = {
    "title": "Edit files",
    "kind": "edit",
    "content": [
        {
            "type": "diff",
            "path": "shed.py",
            "oldText": "def roof():\n    return 1\n",
            "newText": "def roof():\n    return 2\n",
        },
        {"type": "diff", "path": "door.py", "newText": "is_open = True  # \u202e shut\n"},
    ],
}
PLAN = "# Plan\n\nBuild the shed.\n"


def gated():
    """A step, and a human gate that can send it back with words."""
    sign = gate(
        "Is the plan ready?",
        {"decidedBy": "human", "show": ["PLAN.md", "gone.md"]},
        ship={"label": "Ship it", "description": "Build what the plan says."},
        redo={"label": "Plan again", "description": "Send it back with your words.", "maxTraversals": 5},
    )
    edges = ["start > work", "work > sign", "sign.ship > done", tagged("sign.redo > work", "words", carry="answer")]
    return flow({"work": step("Work. <specflow_words>"), "sign": sign, "done": END}, edges)
