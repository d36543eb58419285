"""An ACP agent for faults, driven by FOLDER/script.json. It uses no SDK, so it can break the protocol.

Usage: python fake_agent.py FOLDER. Every message it receives is appended to FOLDER/calls.jsonl.

The script has `capabilities`, `offer` (added to each opened session), `errors` (by method), `startup` (actions),
`commands` (names to announce) and `rules`. The first rule whose `match` is found in a prompt, and whose `times` are
not used up, has its actions carried out. Those under a stop's `then` follow the end of the turn.
With no rule, a gate gets its first branch, and any other prompt "did: " and its first line.
"""

import json
import os
import queue
import re
import subprocess
import sys
import threading
import time
import uuid
from pathlib import Path

FOLDER = Path(sys.argv[1])
OPTIONS = [
    {"optionId": "x1", "kind": "reject_once", "name": "No"},
    {"optionId": "x2", "kind": "allow_always", "name": "Always"},
    {"optionId": "x3", "kind": "allow_once", "name": "Yes"},
]
writing = threading.Lock()
replies = {}
cancelled = set()


def script():
    return json.loads((FOLDER / "script.json").read_text())


def write(line):
    with writing:
        sys.stdout.buffer.write(line.encode() + b"\n")
        sys.stdout.buffer.flush()


def send(**message):
    write(json.dumps({"jsonrpc": "2.0", **message}))


def note(name, entry):
    with (FOLDER / name).open("a") as file:
        file.write(json.dumps(entry) + "\n")


def update(session, **fields):
    send(method="session/update", params={"sessionId": session, "update": fields})


def say(session, text, kind="agent_message_chunk", **more):
    given = {key: value for key, value in more.items() if value}
    update(session, sessionUpdate=kind, content={"type": "text", "text": text}, **given)


def request(session, method, params):
    key = uuid.uuid4().hex
    replies[key] = queue.Queue()
    send(id=key, method=method, params={"sessionId": session, **params})
    return replies[key].get()


def pick_actions(text):
    used = (FOLDER / "used.jsonl").read_text().split() if (FOLDER / "used.jsonl").exists() else []
    for index, rule in enumerate(script().get("rules", [])):
        if re.search(rule["match"], text, re.DOTALL) and used.count(str(index)) < rule.get("times", 10**9):
            if "times" in rule:
                note("used.jsonl", index)
            # An empty turn fails, which is not what a rule that only holds a turn up is about.
            kinds = {next(iter(action)) for action in rule["do"]}
            return [*rule["do"], {"say": "went on"}] if "wait" in kinds and kinds <= {"wait", "sh"} else rule["do"]
    if branch := re.search(r'branches:\n\n- "([^"]+)"', text):
        return [{"say": json.dumps({"branchId": branch[1], "reason": "first"})}]
    return [{"say": "did: " + text.partition("\n")[0]}]


def act(session, actions):
    """Gives the response to the prompt."""
    last = {}
    for action in actions:
        match action:
            case {"say": text}:
                for _ in range(action.get("repeat", 1)):
                    say(session, text * action.get("copies", 1), messageId=action.get("id"))
            case {"think": text}:
                say(session, text, "agent_thought_chunk")
            case {"update": fields}:
                for _ in range(action.get("repeat", 1)):
                    update(session, **fields)
            case {"raw": line}:
                write(line)
            case {"stderr": text}:
                for _ in range(action.get("repeat", 1)):
                    sys.stderr.write(text)
                sys.stderr.flush()
            case {"say_env": name}:
                say(session, os.environ.get(name, "unset"))
            case {"permission": call}:
                params = {"toolCall": {"toolCallId": "t1", **call}, "options": action.get("options", OPTIONS)}
                outcome = request(session, "session/request_permission", params)["result"]["outcome"]
                if not action.get("quiet"):
                    say(session, f"permission: {outcome.get('optionId', 'cancelled')}")
            case {"request": method}:
                answer = request(session, method, {**last, **action.get("params", {})})
                last = {
                    key: value for key, value in (answer.get("result") or {}).items() if key == "terminalId"
                } or last
                if not action.get("quiet"):
                    say(session, json.dumps(answer.get("result", answer.get("error"))) + "\n")
            case {"wait": name}:
                (FOLDER / f"{name}.waiting").touch()
                while not (FOLDER / name).exists():
                    if session in cancelled and not action.get("deaf"):
                        say(session, action.get("after_cancel", ""))
                        if "trailing" in action:
                            threading.Timer(0.05, say, [session, action["trailing"]]).start()
                        return {"result": {"stopReason": "cancelled"}}
                    time.sleep(0.005)
            case {"sh": line}:
                if subprocess.run(["sh", "-ec", line], stdin=subprocess.DEVNULL, stdout=sys.stderr).returncode:
                    return {"error": {"code": -32603, "message": f"The test's line has failed: {line}"}}
            case {"sleep": seconds}:
                time.sleep(seconds)
            case {"orphan": True} if sys.platform == "win32":
                daemon = "import subprocess as s, sys; print(s.Popen(sys.argv[1:], creationflags=0x208).pid)"
                with (FOLDER / "pids.jsonl").open("a") as pids:
                    sleeper = [sys._base_executable, "-c", "import time; time.sleep(600)"]
                    pids.write(subprocess.check_output([sys.executable, "-c", daemon, *sleeper], text=True, input=""))
            case {"orphan": True}:
                # A daemon in a session of its own that ignores SIGTERM, and keeps our stdout open.
                daemon = f"trap '' TERM; sleep 600 & echo $! >> '{FOLDER}/pids.jsonl'"
                subprocess.run(["sh", "-c", daemon], start_new_session=True, stdin=subprocess.DEVNULL)
            case {"exit": code}:
                os._exit(code)
            case {"stop": reason}:
                return {"result": {"stopReason": reason, **action.get("with", {})}, "then": action.get("then", [])}
            case {"error": error}:
                return {"error": error}
    return {"result": {"stopReason": "end_turn"}}


def respond(method, params):
    if (error := script().get("errors", {}).get(method)) and not (FOLDER / "logged-in").exists():
        return {"error": error}
    match method:
        case "initialize":
            capabilities = script().get("capabilities", {"loadSession": True})
            return {"result": {"protocolVersion": 1, "agentCapabilities": capabilities, **script().get("hello", {})}}
        case "authenticate":
            (FOLDER / "logged-in").touch()
        case "session/new" | "session/fork":
            return {"result": {"sessionId": f"{method[8:]}-{uuid.uuid4().hex[:8]}", **script().get("offer", {})}}
        case "session/load" | "session/resume":
            if method == "session/load":
                say(params["sessionId"], "replayed history")
            return {"result": script().get("offer", {})}
        case "session/prompt":
            return act(params["sessionId"], pick_actions(params["prompt"][0]["text"]))
    return {"result": {}}


def serve(message):
    response = respond(message["method"], message.get("params"))
    afterwards = response.pop("then", [])
    send(id=message["id"], **response)
    if "commands" in script() and message["method"] in ("session/new", "session/load"):
        session = response["result"].get("sessionId") or message["params"]["sessionId"]
        commands = [{"name": name, "description": ""} for name in script()["commands"]]
        update(session, sessionUpdate="available_commands_update", availableCommands=commands)
    if afterwards:
        act(message["params"]["sessionId"], afterwards)


if "--login" in sys.argv:
    if input(os.environ["ASKS"]) == "right":
        (FOLDER / "logged-in").touch()
    sys.exit()
note("pids.jsonl", os.getpid())
act(None, script().get("startup", []))
for line in sys.stdin.buffer:
    message = json.loads(line)
    note("calls.jsonl", message)
    if "method" not in message:
        replies[message["id"]].put(message)
    elif message["method"] == "session/cancel":
        cancelled.add(message["params"]["sessionId"])
    elif "id" in message:
        if message["method"] == "session/prompt":
            cancelled.discard(message["params"]["sessionId"])
            if script().get("exits_after_turn"):
                serve(message)
                time.sleep(0.2)  # long enough for the next request to be sent, and never read
                break
        threading.Thread(target=serve, args=[message], daemon=True).start()
while script().get("outlives_stdin"):
    time.sleep(1)
