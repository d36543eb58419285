"""A scripted model on loopback, which speaks each of `wire_formats`."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.real.model_replies import Call, Cut, Halting, Held, Plan, Refusal, Shell, Uncounted, Write
from tests.real.wire_formats import WIRE_FORMATS, Gemini

__all__ = ["Call", "Cut", "Halting", "Held", "Plan", "Refusal", "Shell", "Uncounted", "Write", "model_server"]


class Model:
    def __init__(self, url):
        self.url = url
        self.requests = []
        self.unscripted = []
        self._script = {}
        self._held = []
        self._lock = threading.Lock()

    def on(self, cue, *replies):
        """Each reply (a text, or one of `model_replies`) is given once, in turn, where `cue` is the user's latest."""
        self._script[cue] = list(replies)
        self._held += [reply for reply in replies if isinstance(reply, Held)]

    def asked(self, cue):
        return [request for request in self.requests if request.cue == cue]

    def answer(self, request):
        """None if the script has no reply left."""
        if not request.has_tools:
            # The agent's own housekeeping. In its first mode, Claude asks a model how risky each tool call is.
            return "<severity>0</severity>" if "</transcript>" in str(request.messages) else "A title"
        # Not just the last message: agents add reminders, and join a cut-off prompt with the next one.
        said = "\n".join(request.texts("user"))
        with self._lock:
            request.cue = max((cue for cue in self._script if cue in said), key=said.rfind, default=None)
            self.requests.append(request)
            if not self._script.get(request.cue):
                self.unscripted.append(request)
                return None
            reply = self._script[request.cue].pop(0)
        if isinstance(reply, Halting) or not isinstance(reply, Held):
            return reply
        reply.reached.set()
        reply.released.wait()
        return reply.text

    def release_all(self):
        for reply in self._held:
            reply.release()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        for wire in WIRE_FORMATS:
            if path := wire.path.fullmatch(self.path):
                request = wire.read(json.loads(body), path)
                request.whole = body.decode()
                if (reply := self.server.model.answer(request)) is None:
                    return self._refuse(400, "The script has no reply to this.")  # agents do not retry a 400
                if isinstance(reply, Refusal):
                    return self._refuse(reply.status, reply.message, reply.kind)
                if not request.is_streamed:
                    return self._send(200, "application/json", [json.dumps(wire.whole(request, reply))])
                events = wire.events(request, reply)
                return self._send(
                    200, "text/event-stream", reply.halted(events) if isinstance(reply, Halting) else events
                )
        return self._refuse(404, f"{self.path} is not served.")

    def do_GET(self):
        self._refuse(404, f"{self.path} is not served.")

    def _refuse(self, status, message, kind="invalid_request_error"):
        error = {"type": kind, "message": message} | ({"code": status} if Gemini.path.fullmatch(self.path) else {})
        self._send(status, "application/json", [json.dumps({"type": "error", "error": error})])

    def _send(self, status, content_type, chunks):
        with suppress(ConnectionError):  # the agent may have been cancelled or killed
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.end_headers()
            for chunk in chunks:
                self.wfile.write(chunk.encode())

    def log_message(self, *_):
        pass


@contextmanager
def model_server():
    """Fails at the end if the model was asked anything that its script had no reply to."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.model = model = Model(f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield model
        finally:
            model.release_all()
            server.shutdown()
            assert not model.unscripted, model.unscripted
