"""A bare LSP client, the same for both servers, that adds next to nothing to what it measures."""

import json
import subprocess
import time


class Client:
    def __init__(self, command, project, settings):
        self._settings = settings
        self._published = {}
        self._ids = self.version = 0
        self.process = subprocess.Popen(
            command, cwd=project.root, env=project.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        capabilities = {"workspace": {"configuration": True}, "textDocument": {"publishDiagnostics": {}}}
        folders = [{"uri": project.root.as_uri(), "name": "bench"}]
        self.request(
            "initialize",
            {
                "processId": None,
                "rootUri": project.root.as_uri(),
                "workspaceFolders": folders,
                "capabilities": capabilities,
            },
        )
        self.notify("initialized", {})

    def notify(self, method, params):
        self._send({"method": method, "params": params})

    def request(self, method, params):
        self._ids += 1
        self._send({"id": self._ids, "method": method, "params": params})
        return self.until(lambda message: message.get("id") == self._ids and "method" not in message)["result"]

    def until(self, wanted):
        while True:
            length = 0
            while (line := self.process.stdout.readline()) != b"\r\n":
                assert line, "the server has exited"
                length = int(line.split(b":")[1]) if line.lower().startswith(b"content-length") else length
            message = json.loads(self.process.stdout.read(length))
            if message.get("method") == "workspace/configuration":
                self._send(
                    {
                        "id": message["id"],
                        "result": [self._settings.get(item.get("section")) for item in message["params"]["items"]],
                    }
                )
            elif "method" in message and "id" in message:
                self._send({"id": message["id"], "result": None})
            elif message.get("method") == "textDocument/publishDiagnostics":
                self._published[message["params"]["uri"]] = message["params"]["diagnostics"]
            if wanted(message):
                return message

    def diagnostics(self, uri, wanted):
        while not (uri in self._published and wanted(self._published[uri])):
            self.until(lambda _: True)

    def edit(self, uri, line, start, end, text):
        self.version += 1
        span = {"start": {"line": line, "character": start}, "end": {"line": line, "character": end}}
        self.notify(
            "textDocument/didChange",
            {"textDocument": {"uri": uri, "version": self.version}, "contentChanges": [{"range": span, "text": text}]},
        )

    def close(self):
        self.process.kill()
        self.process.wait()

    def _send(self, message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()


def timed(action):
    start = time.perf_counter()
    action()
    return (time.perf_counter() - start) * 1000
