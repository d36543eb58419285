"""An ACP registry on loopback, whose one agent is a fake one."""

import hashlib
import json
import shlex
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from specflow_ls.agents.registry.index import _platform
from tests.support import flows


class Registry:
    def __init__(self, project):
        self.folder = project.base / "registry"
        self.folder.mkdir()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=self.folder))
        threading.Thread(target=self._server.serve_forever, args=[0.01]).start()
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        project.env["SPECFLOW_REGISTRY_URL"] = f"{self.url}/registry.json"
        self.agent = project.fake_agent(flows.rule("Work", {"say_env": "FROM_REGISTRY"}))
        self.script = (
            f"#!/bin/sh\nexec {shlex.join([self.agent.entry['command'], *self.agent.entry['args']])}\n".encode()
        )
        project.agents()
        project.workflow(flows.one_step())

    def publish(self, **distribution):
        agents = [{"id": "odd"}, {"id": "fake", "name": "Fake", "version": "1.2.3", "distribution": distribution}]
        (self.folder / "registry.json").write_text(json.dumps({"version": "1", "agents": agents}))

    def publish_binary(self, name, data, sha256=None):
        (self.folder / name).write_bytes(data)
        build = {"archive": f"{self.url}/{name}", "cmd": "./bin/agent", "env": {"FROM_REGISTRY": "yes"}}
        self.publish(binary={_platform(): build | {"sha256": sha256 or hashlib.sha256(data).hexdigest()}})

    def close(self):
        self._server.shutdown()
        self._server.server_close()
