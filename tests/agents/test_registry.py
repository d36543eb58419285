import io
import json
import os
import tarfile
import zipfile

import pytest

from tests.support.registry import Registry


@pytest.fixture
def registry(project):
    registry = Registry(project)
    yield registry
    registry.close()


def tar(*members):
    """A member's content is bytes, or the text of a link's target."""
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        for name, content in members:
            info = tarfile.TarInfo(name)
            if isinstance(content, str):
                info.type, info.linkname, content = tarfile.SYMTYPE, content, b""
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return buffer.getvalue()


def zipped(*members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in members:
            archive.writestr(name, content)
    return buffer.getvalue()


PACKINGS = {
    "a.tar.gz": lambda script: tar(("lib/real", script), ("bin/agent", "../lib/real")),
    "a.zip": lambda script: zipped(("bin/agent", script)),
    "bare": lambda script: script,
}


@pytest.mark.parametrize("name", PACKINGS)
def test_a_binary_is_installed_once_and_then_runs_offline(project, registry, name):
    registry.publish_binary(name, PACKINGS[name](registry.script))
    assert "1.2.3" in project.specflow("agents", "list", "--registry").stdout
    project.specflow("agents", "add", "fake")
    entry = {"type": "registry", "registryId": "fake", "installedVersion": "1.2.3"}
    assert json.loads(project.workspace.agent_files[0].read_text()) == {"agent_servers": {"fake": entry}}
    registry.close()
    (index,) = project.base.glob("home/.aflow/.specflow/cache/agents/*/registry-*.json")
    os.utime(index, (0, 0))  # long overdue for a refresh
    project.specflow("run", "flow")
    assert project.status()["nodes"]["work"]["output"] == "yes"


@pytest.mark.parametrize(("launcher", "args"), [("npx", "--yes pkg@1 --acp"), ("uvx", "pkg@1 --acp")])
def test_a_package_is_started_by_its_launcher(project, registry, launcher, args):
    registry.publish(**{launcher: {"package": "pkg@1", "args": ["--acp"]}})
    project.agents(fake={"type": "registry", "registry_id": "fake"})
    assert f"started with {launcher}, which is not on PATH" in project.specflow("run", "flow", expect=2).stderr
    program = project.base / "bin" / launcher
    program.write_bytes(registry.script.replace(b"exec", b'echo "$@" > args; exec'))
    program.chmod(0o755)
    project.specflow("run", "flow")
    assert (project.root / "args").read_text() == f"{args}\n"


@pytest.mark.parametrize(
    ("name", "pack", "words"),
    [
        ("a.tgz", lambda _: tar(("../" * 8 + "escaped", b"x")), "leads outside"),
        ("a.tgz", lambda base: tar((f"{base}/escaped", b"x")), "leads outside"),
        ("a.tgz", lambda base: tar(("link", str(base)), ("link/escaped", b"x")), "leads outside"),
        ("a.tgz", lambda base: tar(("bin/agent", b"x"), ("link", str(base))), "leads outside"),
        ("a.zip", lambda _: zipped(("../escaped", b"x")), "leads outside"),
        ("a.zip", lambda _: b"not an archive", "not a sound archive"),
        ("a.zip", lambda _: zipped(("other", b"x")), "does not hold the program"),
        ("wrong-sum", lambda _: b"x", "checksum"),
    ],
)
def test_a_bad_archive_installs_nothing(project, registry, name, pack, words):
    registry.publish_binary(name, pack(project.base), "0" * 64 if name == "wrong-sum" else None)
    assert words in project.specflow("agents", "add", "fake", expect=2).stderr
    assert not list(project.base.rglob("escaped"))
    assert not list(project.base.glob("home/**/binaries/*"))
    assert "fake" not in project.workspace.agent_files[0].read_text()


def test_no_registry_and_no_such_agent_are_told_apart(project, registry):
    assert "no copy is kept" in project.specflow("agents", "add", "fake", expect=2).stderr
    registry.publish(binary={"plan9-mips": {"archive": "x", "cmd": "x"}})
    assert 'Did you mean "fake"?' in project.specflow("agents", "add", "fkae", expect=2).stderr
    assert "builds for plan9-mips" in project.specflow("agents", "add", "fake", expect=2).stderr


def test_the_installed_version_serves_while_a_newer_one_cannot_be_fetched(project, registry):
    registry.publish_binary("bare", registry.script)
    project.specflow("agents", "add", "fake")
    project.specflow("run", "flow")
    (index,) = project.base.glob("home/.aflow/.specflow/cache/agents/*/registry-*.json")
    index.write_text(index.read_text().replace("1.2.3", "2.0.0"))
    registry.close()
    project.specflow("run", "flow")
