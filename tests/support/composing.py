"""A small repository, and what an agent says and writes to build one feature in it."""

import json
import shlex
import sys

from tests.support.flows import rule, sh

GOAL = "Add a farewell"
SPEC_PATH = "docs/compose/spec/add-a-farewell.md"
VERIFY = f"{shlex.quote(sys.executable)} -B -S -m unittest"
GREETING = 'def greet(name):\n    return f"Hello, {name}!"\n'
FILES = {
    "greeting.py": GREETING,
    "test_greeting.py": """\
import unittest
from greeting import greet


class Greeting(unittest.TestCase):
    def test_a_name(self):
        self.assertEqual(greet("Ada"), "Hello, Ada!")

    def test_known_to_fail(self):
        self.assertEqual(greet(""), "Hello!")
""",
}
BROKEN = GREETING.replace("Hello", "Goodbye") + "\n\nfarewell = greet\n"
NAMELESS = GREETING + '\n\ndef farewell(name):\n    return "Goodbye!"\n'
RIGHT = GREETING + '\n\ndef farewell(name):\n    return f"Goodbye, {name}!"\n'
SPEC = """\
# A farewell

## [S1] Problem

Nobody is seen off.

## [S2] The function

`farewell(name)` in greeting.py.

## Tasks

- [ ] T1: Add farewell — acceptance: farewell("Ada") is "Goodbye, Ada!" (covers: S2)

## Report
"""
FINDING = "greeting.py:6 leaves out the name."
GRILL, DECIDED, WRITE_SPEC = "Settle what the goal leaves open", "These decisions are made", "Write the spec for"
IMPLEMENT, DEBUG, REVIEW = "Read what is on disk first", "fails its verification", "Review another agent's work"
REWORK, REPORT = "A reviewer turned down", "Reply with only its report"
MEND, REVISE = "has found problems", "wants this changed"
MESSAGE, REWORD = "Write the commit message", "Your commit message cannot be used"


def asking(question="Where does it go?", recommended="same", destructive=(), **labels):
    labels = labels or {"same": "In greeting.py", "own": "In a module of its own"}
    options = [
        {"id": key, "label": label, "tradeOff": f"The price of {key}.", "destructive": key in destructive}
        for key, label in labels.items()
    ]
    return json.dumps(
        {"ask": {"question": question, "options": options, "recommended": recommended, "why": "It is small."}}
    )


def review(*findings):
    fine = {"pass": True, "findings": []}
    return json.dumps(
        {"specCompliance": {"pass": not findings, "findings": findings}, "correctness": fine, "consistency": fine}
    )


def message(subject="See people off", body="", spec="Record how people are seen off"):
    return json.dumps({"subject": subject, "body": body, "specSubject": spec})


def writes(path, text):
    return sh(
        f"mkdir -p {shlex.quote(path.rpartition('/')[0] or '.')}; printf %s {shlex.quote(text)} > {shlex.quote(path)}"
    )


def smooth(spec_path=SPEC_PATH):
    """Rules for a fake agent that gets it right at once."""
    return [
        rule(WRITE_SPEC, writes(spec_path, SPEC), "Written."),
        rule(IMPLEMENT, writes("greeting.py", RIGHT), "Trust me."),
        rule(REVIEW, review()),
        rule(REPORT, "People are seen off now."),
        rule(MESSAGE, message()),
    ]
