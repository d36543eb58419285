"""The built-in agent: real ACP, no model. It says what the prompt's `_meta` tells it to.

Usage: python -m specflow_ls.agents.rehearsal_agent FOLDER, where FOLDER keeps its sessions.
"""

import json
import sys
import uuid
from pathlib import Path
from typing import Any

from specflow_ls import __version__
from specflow_ls.text import counted, one_line, quoted

_HELLO = {
    "protocolVersion": 1,
    "agentInfo": {"name": "specflow-rehearsal", "version": __version__},
    "agentCapabilities": {
        "loadSession": True,
        "promptCapabilities": {"image": True, "embeddedContext": True},
        "mcpCapabilities": {"http": True, "sse": True},
        "sessionCapabilities": {"fork": {}, "close": {}},
        "_meta": {"specflow": {"rehearsal": True}},  # it takes any mode and option
    },
}


class RehearsalAgent:
    def __init__(self, store: Path) -> None:
        self._store = store
        store.mkdir(parents=True, exist_ok=True)

    def respond(self, method: str, params: dict[str, Any]) -> dict[str, Any]:
        match method:
            case "initialize":
                return {"result": _HELLO}
            case "session/new":
                session_id = f"rehearsal-{uuid.uuid4().hex}"
                self._file(session_id).touch()
                _announce_no_commands(session_id)
                return {"result": {"sessionId": session_id}}
            case "session/fork":  # a fork gets one scripted turn and is never loaded, so nothing of it is kept
                return {"result": {"sessionId": f"fork-{uuid.uuid4().hex}"}}
            case "session/load":
                return self._load(params["sessionId"])
            case "session/close":
                return {"result": {}}
            case "session/set_mode":
                return {"result": {}}
            case "session/set_config_option":
                return {"result": {"configOptions": []}}
            case "session/prompt":
                self._prompt(params["sessionId"], params["prompt"], params.get("_meta", {}))
                return {"result": {"stopReason": "end_turn"}}
        return {"error": {"code": -32601, "message": "Method not found"}}

    def _load(self, session_id: str) -> dict[str, Any]:
        if not self._file(session_id).is_file():
            return {"error": {"code": -32002, "message": "Resource not found", "data": {"uri": session_id}}}
        for prompt, reply in self._history(session_id):
            _say(session_id, prompt, "user_message_chunk")
            _say(session_id, reply)
        _announce_no_commands(session_id)
        return {"result": {}}

    def _prompt(self, session_id: str, blocks: list[dict[str, Any]], meta: dict[str, Any]) -> None:
        text = "".join(block["text"] for block in blocks if block["type"] == "text")
        reply = meta.get("specflow", {}).get("reply")
        if reply is None:
            earlier = counted(len(self._history(session_id)), "earlier turn")
            reply = f"This is a rehearsal, so no model reads {quoted(one_line(text))}. This session has {earlier}."
        _say(session_id, reply)
        if self._file(session_id).is_file():
            with self._file(session_id).open("a", encoding="utf-8") as file:
                file.write(json.dumps([text, reply]) + "\n")

    def _file(self, session_id: str) -> Path:
        return self._store / f"{Path(session_id).name}.jsonl"

    def _history(self, session_id: str) -> list[list[str]]:
        lines = self._file(session_id).read_text("utf-8").split("\n")
        return [json.loads(line) for line in lines if line.endswith('"]')]


def _send(**message: Any) -> None:
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def _update(session_id: str, **update: Any) -> None:
    _send(method="session/update", params={"sessionId": session_id, "update": update})


def _say(session_id: str, text: str, kind: str = "agent_message_chunk") -> None:
    _update(session_id, sessionUpdate=kind, content={"type": "text", "text": text})


def _announce_no_commands(session_id: str) -> None:
    """Or a prompt that starts with a slash would wait for them."""
    _update(session_id, sessionUpdate="available_commands_update", availableCommands=[])


if __name__ == "__main__":
    agent = RehearsalAgent(Path(sys.argv[1]))
    for request in map(json.loads, sys.stdin.buffer):
        if "id" in request:  # a turn ends at once, so there is nothing to cancel
            _send(id=request["id"], **agent.respond(request["method"], request["params"]))
