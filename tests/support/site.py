"""A real `specflow serve`, and a client for it."""

import http.client
import json
import subprocess
from contextlib import closing, contextmanager
from urllib.parse import parse_qs, urlencode, urlsplit

from tests.support.forking import forked, program_id
from tests.support.forms import typed_into
from tests.support.project import SPECFLOW
from tests.support.waiting import PATIENCE


class Site:
    def __init__(self, url):
        self.url = url
        self.host = urlsplit(url).netloc
        self.token = parse_qs(urlsplit(url).query)["token"][0]

    def request(self, path, body=None, **headers):
        connection = http.client.HTTPConnection(self.host, timeout=PATIENCE)
        connection.request("GET" if body is None else "POST", path, body, headers)
        return connection.getresponse()

    def ask(self, request, **argument):
        """The result, or else the refusal's message."""
        reply = json.load(self.request(f"/{self.token}/ask/{request}", json.dumps(argument, default=str)))
        return reply["error"] if "error" in reply else reply["result"]

    def fill(self, path, section, name="", **fields):
        """Opens a form, types into it and saves it. Gives the verdict, or else the refusal's message."""
        form = self.ask("openForm", **(about := {"path": path, "section": section, "name": name}))
        return self.ask("fillForm", **about, base=form["value"], value=typed_into(form, fields), save="if sound")

    def feed_until(self, wanted, **view):
        """Folds the feed as a page does, and gives the first state that is wanted."""
        state = {}
        with closing(self.request(f"/{self.token}/events?{urlencode(view)}")) as events:
            for line in events:
                if line.startswith(b"data: "):
                    state |= json.loads(line.removeprefix(b"data: "))
                    if wanted(state):
                        return state
        raise AssertionError(f"the feed ended at {state}")

    def picture(self, path):
        return self.feed_until(lambda state: "picture" in state, path=path)["picture"]


@contextmanager
def start_site(project, *arguments):
    log = project.base / "serve.log"
    with log.open("w") as errors:
        process = subprocess.Popen(
            forked(SPECFLOW, *arguments),
            cwd=project.root,
            env=project.env,
            stdout=subprocess.PIPE,
            stderr=errors,
            text=True,
        )
    try:
        site = Site(process.stdout.readline().strip())
        site.process, site.pid = process, program_id(process.pid)
        yield site
    finally:
        process.kill()
        process.communicate()
    assert log.read_text() == ""
