"""A few of the generated cases. `make soak` has thousands."""

import json
import os
import subprocess
import sys

from tests.support.project import REPOSITORY


def check_seeds(rule, first, end, *must_happen):
    """On a real disk, also where the other tests' folders are in memory."""
    env = {name: value for name, value in os.environ.items() if name != "TMPDIR"}
    command = [sys.executable, "-m", f"tests.safety.{rule}", str(first), str(end)]
    result = subprocess.run(command, cwd=REPOSITORY, env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert all(json.loads(result.stdout)[what] for what in must_happen)
