"""A client of `specflow dap`. Each message, in both directions, is held against the protocol's own schema."""

import json
import queue
import subprocess
import threading
from contextlib import contextmanager
from functools import cache
from http.client import parse_headers
from importlib.metadata import distribution
from itertools import count

from jsonschema import Draft4Validator

from tests.support.forking import forked
from tests.support.project import SPECFLOW
from tests.support.waiting import PATIENCE


@cache
def _validator(name):
    schema = next(file for file in distribution("debugpy").files if file.name == "debugProtocol.json")
    definitions = json.loads(schema.read_text(encoding="utf-8"))["definitions"]
    return Draft4Validator({"$ref": f"#/definitions/{name}", "definitions": definitions})


def check(message):
    name = message.get("event") or (message["command"] if message.get("success", True) else "error")
    _validator(name[0].upper() + name[1:] + message["type"].capitalize()).validate(message)


class Refused(Exception):
    pass


class Debugger:
    def __init__(self, process):
        self.process = process
        self.events = []  # all so far
        self.stop = None  # the body of the last `stopped`
        self._taken = 0
        self._numbers = count(1)
        self._incoming = queue.Queue()
        threading.Thread(target=self._read, daemon=True).start()

    def ask(self, command, *, checked=True, **arguments):
        request = {"seq": next(self._numbers), "type": "request", "command": command, "arguments": arguments}
        if checked:
            check(request)
        content = json.dumps(request).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%b" % (len(content), content))
        self.process.stdin.flush()
        while (message := self._next())["type"] == "event":
            pass
        assert (message["request_seq"], message["command"]) == (request["seq"], command)
        if not message["success"]:
            raise Refused(message["message"])
        assert message.get("body") != {}
        return message.get("body")

    def wait_for(self, *names):
        """The next such event. A session that ends first is a failure."""
        while True:
            while self._taken == len(self.events):
                self._next()
            event, self._taken = self.events[self._taken], self._taken + 1
            if event["event"] in names:
                return event["body"]
            assert event["event"] != "terminated", f"it ended before {names}:\n{self.console}"

    def begin(self, how, breakpoints=None, filters=(), **configuration):
        """`breakpoints` has a list for a file, each entry as for `set_breakpoints`."""
        self.ask(how, **configuration)
        self.wait_for("initialized")
        placed = [one for file, marks in (breakpoints or {}).items() for one in self.set_breakpoints(file, *marks)]
        self.ask("setExceptionBreakpoints", filters=[*filters])
        self.ask("configurationDone")
        return placed

    def set_breakpoints(self, file, *marks):
        """Each is a text of its line, or that with a condition."""
        pairs = [(mark, None) if isinstance(mark, str) else mark for mark in marks]
        wanted = [{"line": line_of(file, text)} | ({"condition": when} if when else {}) for text, when in pairs]
        return self.ask("setBreakpoints", source={"path": str(file)}, breakpoints=wanted)["breakpoints"]

    def stopped(self):
        """Waits for the next stop, and gives its reason and its thread's name."""
        self.stop = self.wait_for("stopped")
        return self.stop["reason"], self.threads()[self.stop["threadId"]]

    def do(self, command, **more):
        """Gives the name of the thread that then stops."""
        self._move(command, **more)
        return self.stopped()[1]

    def _move(self, command, **more):
        try:
            self.ask(command, threadId=self.stop["threadId"], **more)
        except Refused:
            assert self.wait_for("stopped") == self.stop
            raise

    def finish(self):
        self._move("continue")
        return self.wait_for("exited")["exitCode"]

    def threads(self):
        return {one["id"]: one["name"] for one in self.ask("threads")["threads"]}

    def frames(self):
        return self.ask("stackTrace", threadId=self.stop["threadId"])["stackFrames"]

    def rows(self, *path, frame=0):
        """The children of a scope, or of a variable in it, by name."""
        rows = self.ask("scopes", frameId=self.frames()[frame]["id"])["scopes"]
        for name in path:
            (row,) = (one for one in rows if one["name"] == name)
            rows = self.ask("variables", variablesReference=row["variablesReference"])["variables"]
        return {one["name"]: one for one in rows}

    def values(self, *path, frame=0):
        return {name: row["value"] for name, row in self.rows(*path, frame=frame).items()}

    def evaluate(self, expression, context="repl"):
        return self.ask("evaluate", expression=expression, frameId=self.frames()[0]["id"], context=context)["result"]

    @property
    def console(self):
        return "".join(one["body"]["output"] for one in self.events if one["event"] == "output")

    def _next(self):
        message = self._incoming.get(timeout=PATIENCE)
        assert message, "the adapter has exited"
        check(message)
        self.events += [message] * (message["type"] == "event")
        return message

    def _read(self):
        while headers := parse_headers(self.process.stdout):
            self._incoming.put(json.loads(self.process.stdout.read(int(headers["Content-Length"]))))
        self._incoming.put(None)


def line_of(file, text):
    return next(number for number, line in enumerate(file.read_text().splitlines(), 1) if text in line)


@contextmanager
def start_debugger(project, **client):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*forked(SPECFLOW), "dap"], cwd=project.root, env=project.env, **pipes) as process:
        debugger = Debugger(process)
        try:
            debugger.capabilities = debugger.ask("initialize", adapterID="specflow", **client)
            yield debugger
        finally:
            process.stdin.close()
            errors = process.stderr.read().decode()
        assert (process.wait(), errors) == (0, "")
