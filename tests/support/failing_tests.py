"""A repository with three failing tests, and the manual's workflows that fix them."""

import re
import sys
from pathlib import Path

from tests.docs.pages import blocks
from tests.support.project import REPOSITORY

# The fixes of `add` and `double` conflict, since their lines are neighbours.
FILES = {
    ".gitignore": "__pycache__\n",
    "calc.py": "add = lambda a, b: None\ndouble = lambda a: None\n",
    "words.py": "shout = lambda text: None\n",
    "test_all.py": (
        "import calc, words\n"
        "def test_add(): assert calc.add(1, 2) == 3\n"
        "def test_double(): assert calc.double(4) == 8\n"
        "def test_shout(): assert words.shout('a') == 'A'\n"
    ),
}
FIXES = {
    "test_add": ("calc.py", "add = lambda a, b: a + b\ndouble = lambda a: None\n"),
    "test_double": ("calc.py", "add = lambda a, b: None\ndouble = lambda a: 2 * a\n"),
    "test_shout": ("words.py", "shout = lambda text: text.upper()\n"),
}
RESOLVED = "add = lambda a, b: a + b\ndouble = lambda a: 2 * a\n"


def set_up_failing_tests(project, *guides):
    project.use_git(FILES)
    (project.base / "bin/pytest").symlink_to(Path(sys.executable).with_name("pytest"))
    project.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"  # which would be most of its time
    for guide in guides:
        for _, text in blocks(REPOSITORY / "docs/guides" / guide):
            if saved := re.match(r"# (\.aflow/\S+/agentflows/\S+)\n", text):
                project.write({saved[1]: text})
