"""Design projects, and a client for the Designer's requests."""

import json
import re
from contextlib import contextmanager
from urllib.parse import urlsplit

from tests.support.site import start_site

STYLES = """body { margin: 0; font: 20px sans-serif; background: #f6f1e9; color: #2b2118; }
header { padding: 24px 32px; background: #2b2118; color: white; }
main { padding: 48px 32px; }
button { padding: 18px 40px; border: 0; border-radius: 8px; font-size: 24px; background: #c2571a; color: white; }
"""


def screen(label="Buy now", more=""):
    return f"""<!doctype html>
<meta charset="utf-8">
<link rel="stylesheet" href="styles.css">
<header data-component-id="shop.header">Café Bohne</header>
<main data-component-id="shop.offer">
  <h1>Fresh beans, every week</h1>
  <button data-component-id="shop.buy">{label}</button>
</main>{more}
"""


def manifest(*frames):
    return json.dumps({"frames": frames}, indent=2) + "\n"


DESKTOP = {"id": "desktop", "title": "Shop", "designPath": "desktop.html", "descriptionPath": "shop.md"}
MOBILE = {"id": "mobile", "title": "Shop on a phone", "kind": "mobile", "designPath": "mobile.html"}
SHOP = {
    "styles.css": STYLES,
    "desktop.html": screen(),
    "mobile.html": screen(),
    "shop.md": "# The shop\n\nOne **offer**, and <img src=x> one button.\n",
    "manifest.json": manifest(DESKTOP, MOBILE),
}


def attached_to(prompt):
    return json.loads(re.search(r"<attached>(.*)</attached>", prompt, re.DOTALL)[1])


def design_folder(project, name="shop"):
    return project.workspace.folder / "design" / "projects" / name


def write_design(project, files=SHOP, name="shop"):
    project.write({design_folder(project, name) / path: text for path, text in files.items()})
    return design_folder(project, name)


class Design:
    def __init__(self, site, name):
        self.site, self.name = site, name

    def ask(self, request, **argument):
        return self.site.ask(f"design.{request}", project=self.name, **argument)

    def until(self, wanted):
        return self.site.feed_until(lambda state: state.get("project") and wanted(state), design=self.name)

    def shown(self):
        return self.until(bool)["project"]

    def fetch(self, path):
        """As one of its frames would."""
        reply = self.site.request(path, Host=urlsplit(self.shown()["origin"]).netloc)
        return reply.status, reply.read().decode()


@contextmanager
def start_design(project, name="shop"):
    with start_site(project, "design") as site:
        yield Design(site, name)
