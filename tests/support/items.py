"""Small for-each workflows and agents, for the tests of items and of their merges."""

import json

import psutil

from tests.support.flows import rule, sh, step, variables

NAMES = variables(names={"type": "array", "items": {"type": "string"}})
LINES = "".join(f"line {number}\n" for number in range(1, 21))
CLOSES = {"loadSession": True, "sessionCapabilities": {"close": {}}}


def each(prompt="Fix <specflow_item>.", items=("a", "b", "c"), **fields):
    return step(prompt, forEach=[*items], **fields)


def land(**fields):
    return {"kind": "merge", "items": "fix", **fields}


def output(project, node="fix"):
    return json.loads(project.status()["nodes"][node]["output"])


def alive(agent):
    return [pid for pid in agent.pids if psutil.pid_exists(pid)]


def writing(*names):
    return [rule(f"Fix {name}", sh(f"echo {name} > {name}.txt"), f"fixed {name}") for name in names]


def clashing(*names):
    """Each changes the same line."""
    return [rule(f"Fix {name}", sh(f"sed -i 's/^line 5$/by {name}/' code.txt"), f"fixed {name}") for name in names]
