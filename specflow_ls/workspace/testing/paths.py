"""Tells a project's tests from its code, by their usual paths."""

import re

_TEST = re.compile(
    r"(^|/)(tests?|__tests__|__snapshots__|testdata)/|^(spec|e2e)/|(^|/)tests?([_-][^/]*)?\.\w+$|[._-]tests?\.\w+$"
    r"|\.spec\.[cm]?[jt]sx?$|_spec\.rb$|[a-z0-9]Tests?\.(java|kt|cs|php|swift|scala)$"
)
_SETTINGS = re.compile(r"(^|/)(conftest\.py|\.?pytest\.(ini|toml)|(jest|vitest)\.config\.\w+|\.mocharc\.\w+|\.rspec)$")


def is_test_file(path: str) -> bool:
    """`path` is from the project's folder."""
    return bool(_TEST.search(path)) or steers_tests(path)


def steers_tests(path: str) -> bool:
    """Whether even a new file of this name can turn tests off."""
    return bool(_SETTINGS.search(path))
