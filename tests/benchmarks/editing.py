"""This server against yaml-language-server, which gets our schema and no schema store.

The keystroke misspells a step's `kind` in the middle of the file, or mends it: a mistake that both report.
It takes a node out of the graph, so it is the costly kind. The common kind is a letter typed into a prompt.
"""

import shutil
import statistics
import subprocess
import time

from tests.benchmarks.lsp_client import Client, timed
from tests.benchmarks.memory import peak_megabytes
from tests.benchmarks.workload import SIZES, chain, report, with_calls
from tests.support.project import REPOSITORY, SPECFLOW_LS

PEER = REPOSITORY / ".tools/peer/node_modules/yaml-language-server/bin/yaml-language-server"
PEER_VERSION = "1.25.0"
SCHEMAS = {(REPOSITORY / "schemas/workflow.schema.json").as_uri(): "*.yaml"}
SETTINGS = {
    "yaml": {
        "schemas": SCHEMAS,
        "schemaStore": {"enable": False},
        "kubernetesCRDStore": {"enable": False},
        "validate": True,
        "completion": True,
    }
}
TARGETS = {
    "keystroke to diagnostics": (0.05, 0.08, 0.1),
    "keystroke, then completion": (0.3, 0.15, 0.05),
    "start to first diagnostics": (0.75, 0.75, 0.75),
    "peak memory": (0.8, 0.6, 0.5),
}


class Session:
    def __init__(self, command, project, text):
        lines = text.splitlines()
        self.line = lines.index("    kind: step", len(lines) // 3)
        lines[self.line] += "x"
        self.prompt_line = lines.index("    prompt: |", self.line) + 1
        (path := project.root / "bench.specflow.yaml").write_text(text)  # the peer's patterns skip hidden folders
        self.uri, self.broken = path.as_uri(), True
        self.client = Client(command, project, SETTINGS)
        document = {"uri": self.uri, "languageId": "yaml", "version": 0, "text": "\n".join(lines) + "\n"}
        self.client.notify("textDocument/didOpen", {"textDocument": document})
        self.wait_for_diagnostics()

    def keystroke(self):
        self.client.edit(self.uri, self.line, 14, 14 + self.broken, "" if self.broken else "x")
        self.broken = not self.broken

    def wait_for_diagnostics(self):
        self.client.diagnostics(
            self.uri, lambda found: any(one["range"]["start"]["line"] == self.line for one in found) == self.broken
        )

    def to_diagnostics(self):
        self.keystroke()
        self.wait_for_diagnostics()

    def in_prompt(self):
        """Only this server says which version its diagnostics are for."""
        self.client.edit(self.uri, self.prompt_line, 7, 7, "x")
        self.client.until(lambda message: message.get("params", {}).get("version") == self.client.version)

    def to_completion(self):
        self.keystroke()
        params = {"textDocument": {"uri": self.uri}, "position": {"line": self.line, "character": 14}}
        assert "step" in [item["label"] for item in self.client.request("textDocument/completion", params)["items"]]


def figures(command, project, text):
    """Medians of 5 starts and of 10 keystrokes, which come at a quick typist's pace."""
    starts = []
    for attempt in range(5):
        began = time.perf_counter()
        session = Session(command, project, text)
        starts.append((time.perf_counter() - began) * 1000)
        if attempt < 4:
            session.client.close()
    try:
        diagnostics, completions = [], []
        for _ in range(10):
            time.sleep(0.1)
            diagnostics.append(timed(session.to_diagnostics))
        for _ in range(10):
            time.sleep(0.1)
            completions.append(timed(session.to_completion))
            session.wait_for_diagnostics()
        found = [
            *map(statistics.median, (diagnostics, completions, starts)),
            peak_megabytes(session.client.process.pid),
        ]
        session.to_diagnostics()  # which mends the mistake
        letters = [time.sleep(0.1) or timed(session.in_prompt) for _ in range(10) if command[0] == SPECFLOW_LS]
        return found, letters
    finally:
        session.client.close()


def measure(project):
    if not PEER.exists():
        install = ["npm", "install", "--prefix", REPOSITORY / ".tools/peer", "--ignore-scripts", "--silent"]
        subprocess.run([*install, f"yaml-language-server@{PEER_VERSION}"], check=True)
    project.fake_agent()
    for place, size in enumerate(SIZES):
        for name, text in (("", chain(size)), (" with calls", with_calls(size, project.root))):
            (ours, letters), (theirs, _) = (
                figures([*command, "--stdio"], project, text)
                for command in ([SPECFLOW_LS], [shutil.which("node"), PEER])
            )
            for (what, targets), own, peer in zip(TARGETS.items(), ours, theirs, strict=True):
                report(f"{what}, {size} nodes{name}: {own:.0f} / {peer:.0f}", own / peer, "x", targets[place])
            own, target = statistics.median(letters), TARGETS["keystroke to diagnostics"][place]
            report(
                f"a letter in a prompt, {size} nodes{name}: {own:.0f} / {theirs[0]:.0f}", own / theirs[0], "x", target
            )
