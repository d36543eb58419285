"""A small workflow, and an edit that puts a step into it."""

import json

FLOW = """\
version: 2
sessions:
  main: {agentServerId: fake}
nodes:
  start: {kind: start}
  first:
    kind: step
    session: main
    prompt: Lay the floor.
  second: {kind: step, session: main, prompt: Raise the walls.}
  done: {kind: end}
edges:
  - {from: start, to: first}
  - {from: first, to: second}
  - {from: second, to: done}
"""
INSERTION = [
    {"old": "  done: {", "new": "  extra: {kind: step, session: main, prompt: Sweep up.}\n  done: {"},
    {"old": "{from: first, to: second}", "new": "{from: first, to: extra}\n  - {from: extra, to: second}"},
]
A_COMMAND = [
    {**edit, "new": edit["new"].replace("step, session: main, prompt: Sweep up.", "command, run: echo hi")}
    for edit in INSERTION
]
WITH_EXTRA = ["Lay the floor.", "Sweep up.", "Raise the walls."]
SUPERVISE = "Give your ruling|Give another"


def inserted(text=FLOW):
    for edit in INSERTION:
        text = text.replace(edit["old"], edit["new"])
    return text


def ruling(action, reason="It is fine.", edits=()):
    return json.dumps({"action": action, "reason": reason, **({"edits": edits} if edits else {})})
