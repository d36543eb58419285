"""A generated repository, with what an agent and a person do to it. Every line of text in it is unique."""

import os
import shlex
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from specflow_ls.workspace.git.contents import LARGE_BYTES

NAMES = ("a.txt", "src/b.txt", "src/deep/c.txt", "docs/d é.txt", "docs/:e*.txt", "run.sh", "x.nb", "win.crlf", "k.sec")
ODD_SETTINGS = {
    "core.autocrlf": ("true", "input"),
    "core.fileMode": ("false",),
    "core.ignoreStat": ("true",),
    "core.trustctime": ("false",),
    "core.splitIndex": ("true",),
    "core.untrackedCache": ("true",),
    "core.safecrlf": ("warn",),
    "index.version": ("4",),
    "status.showUntrackedFiles": ("no",),
    "diff.ignoreSubmodules": ("all",),
    "diff.noprefix": ("true",),
    "submodule.recurse": ("true",),
    "merge.renormalize": ("true",),
    "merge.ours.driver": ("true",),
}
FILTERS = {
    "filter.strip.clean": "sed /^OUT/d",
    "filter.strip.smudge": "cat",
    "filter.keyed.required": "true",
    **{
        f"filter.keyed.{way}": 'test -f "$(git rev-parse --git-dir)/key" && tr a-z n-za-m'
        for way in ("clean", "smudge")
    },
}


@dataclass
class Scenario:
    root: Path
    env: dict
    rng: object
    script: list = field(default_factory=list)  # the agent's shell lines
    written: dict = field(default_factory=dict)  # the line that the agent adds, by path
    ignored: dict = field(default_factory=dict)  # the same, for paths that git ignores
    removed: list = field(default_factory=list)
    modes: dict = field(default_factory=dict)  # that files must have after a merge
    uncommitted: list = field(default_factory=list)  # lines that no ref may reach
    may_conflict: bool = False  # the agent does what no merge can take
    touched: set = field(default_factory=set)
    files: list = field(default_factory=list)  # that both may edit
    features: set = field(default_factory=set)

    def line(self, who):
        return f"{who}-{self.rng.getrandbits(48):012x}"

    def git(self, *arguments, folder=""):
        command = ["git", "-c", "protocol.file.allow=always", *arguments]
        return subprocess.run(command, cwd=self.root / folder, env=self.env, check=True, capture_output=True).stdout

    def chance(self, feature, odds):
        if happens := self.rng.random() < odds:
            self.features.add(feature)
        return happens

    def put(self, name, *, is_committed=True):
        lines = [self.line("OUT" if name.endswith(".nb") and place == 3 else "user") for place in range(9)]
        (path := self.root / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes("".join(line + ("\r\n" if name.endswith(".crlf") else "\n") for line in lines).encode())
        self.uncommitted += [] if is_committed else lines[:1]


def build_repository(one):
    rng, root = one.rng, one.root
    one.git("init", "-b", "main", *["--object-format=sha256"] * (is_sha256 := one.chance("sha256", 0.05)))
    settings = {key: rng.choice(values) for key, values in ODD_SETTINGS.items() if one.chance(key, 0.12)}
    attributes = ["*.crlf text eol=crlf", "* text=auto", "*.txt ident", "*.txt merge=ours"]
    attributes = [rule for rule in attributes if one.chance(rule, 0.2)]
    if one.chance("filters", 0.4):
        settings |= FILTERS
        attributes += ["*.nb filter=strip", "*.sec filter=keyed"]
        (root / ".git/key").touch()
    with (root / ".git/config").open("a") as config:
        for key, value in settings.items():
            section, *middle, name = key.split(".")
            escaped = value.replace('"', '\\"')
            config.write(
                f'[{section}{"".join(f" {chr(34)}{part}{chr(34)}" for part in middle)}]\n{name} = "{escaped}"\n'
            )
    (root / ".gitattributes").write_text("".join(f"{rule}\n" for rule in attributes))
    (root / ".gitignore").write_text("lib/\n.env\n*.log\nnode_modules/\n")
    one.files = [name for name in NAMES if name == "a.txt" or rng.random() < 0.8]
    for name in one.files:
        one.put(name)
        (root / name).chmod(0o755 if name == "run.sh" else rng.choice([0o644, 0o644, 0o600, 0o664, 0o640]))
    if one.chance("link", 0.4):
        (root / "link").symlink_to(rng.choice(["a.txt", "src", "nowhere"]))
    if one.chance("tracked though ignored", 0.3):
        one.put("lib/tracked.txt")
        one.files.append("lib/tracked.txt")
        one.git("add", "-f", "lib/tracked.txt")
    if not is_sha256 and one.chance("submodule", 0.2):
        _add_submodule(one)
    if not one.chance("no commit", 0.05):
        one.git("add", "-A")
        one.git("commit", "-qm", "First")
        if one.chance("sparse", 0.15):
            one.git(
                "sparse-checkout",
                "set",
                "--skip-checks",
                "src",
                "lib",
                ".aflow",
                "sub",
                rng.choice(["--sparse-index", "--cone"]),
            )
            one.files = [name for name in one.files if (root / name).exists()]
    _make_dirty(one)


def _add_submodule(one):
    one.put("sub/inner.txt")
    for arguments in (("init", "-b", "main"), ("add", "-A"), ("commit", "-qm", "Inner")):
        one.git(*arguments, folder="sub")
    (one.root / "sub").rename(origin := one.root.parent / "origin")
    one.git("submodule", "add", "-q", str(origin), "sub")
    one.git("config", "-f", ".gitmodules", "submodule.sub.ignore", one.rng.choice(["all", "dirty", "none"]))
    one.put("sub/mine.txt", is_committed=False)


def _make_dirty(one):
    for name in one.rng.sample(one.files, one.rng.randint(0, min(2, len(one.files)))):
        one.put(name, is_committed=False)
        flag = one.rng.choice([None, None, "--add", "--assume-unchanged", "--skip-worktree"])
        if flag == "--add" or (flag and "no commit" not in one.features):
            one.git("update-index", flag, "--", name)
    for name in ("new.txt", ".env", "lib/mine.txt", "src/out.log"):
        if one.chance(name, 0.5):
            one.put(name, is_committed=False)
            one.files += [name] * (name == "new.txt")
    if one.chance("large", 0.04):
        (one.root / "data.bin").write_bytes(f"{one.line('user')}\n".encode().ljust(LARGE_BYTES + 1, b"\n"))
        one.files.append("data.bin")


def plan_agent(one, *, in_main_tree=False):
    """Its edits never meet those that the person makes to the same file's other end."""
    rng, free, script = one.rng, one.rng.sample(one.files, len(one.files)), one.script

    def write(path, how='echo "$L" > "$P"', into=None):
        (one.written if into is None else into)[path] = line = one.line("agent")
        one.touched.add(path)
        script.append(f'P={shlex.quote("./" + path)} L={line}; mkdir -p "${{P%/*}}"; {how}')

    def take():
        one.touched.add(name := free.pop())
        return name, shlex.quote(f"./{name}")

    has_only_copy = in_main_tree and "no commit" in one.features  # of the workflow
    if not has_only_copy and one.chance("agent tidies", 0.15):
        script.append(rng.choice(["git reset -q --hard", "git clean -qfd", "git stash -qu"]))
        free[:] = [name for name in free if not (in_main_tree and name in ("new.txt", "data.bin"))]  # which may be gone
    for _ in range(rng.randint(1, 4)):
        kind = rng.choice(["edit", "edit", "edit", "new", "remove", "rename", "chmod", "to folder", "to link"])
        if kind == "new" or not free:
            write(name := f"{rng.choice(['', 'src/', 'fresh/er/'])}{one.line('made')}.txt")
            if one.chance("private", 0.3):
                script.append('chmod 600 "$P"')
                one.modes[name] = 0o600
            continue
        name, quoted = take()
        if kind == "edit" or name == "data.bin":
            write(name, 'sed -i "1i $L" "$P"')
            if "core.fileMode" not in one.features or name != "run.sh":
                one.modes[name] = (one.root / name).stat().st_mode & 0o777
        elif kind == "chmod":
            write(name, 'sed -i "1i $L" "$P"; chmod u+x "$P"')
        else:
            one.removed += [name] * (kind in ("remove", "rename"))
            if kind == "rename":
                write(f"src/{one.line('moved')}.txt", f'mv {quoted} "$P"; sed -i "1i $L" "$P"')
            else:
                script.append(f"rm {quoted}" + f"; ln -s elsewhere {quoted}" * (kind == "to link"))
            if kind == "to folder":
                write(f"{name}/inside.txt", into=one.ignored if name.startswith("lib/") else None)
    if one.chance("agent replaces a folder", 0.1):
        _replace_folder(one, write)
    if one.chance("agent writes ignored", 0.3):
        write("lib/source.txt", into=one.ignored)
        script.append("mkdir -p node_modules/x; echo 1 > node_modules/x/y")
    if one.chance("agent force-adds", 0.15):
        write("lib/forced.txt", 'echo "$L" > "$P"; git add -f "$P"')
    if "sub/mine.txt" in map(str, [path.relative_to(one.root) for path in one.root.glob("sub/*")]) and one.chance(
        "agent in submodule", 0.4
    ):
        one.may_conflict = True
        opening = rng.choice(["", "git -c protocol.file.allow=always submodule -q update --init;", "rmdir sub;"])
        write("sub/inner.txt", f'{opening * (not in_main_tree)} mkdir -p sub; echo "$L" >> "$P"')
    if one.chance("agent commits", 0.25):
        script.append(rng.choice(["", "git checkout -qb work; "]) + "git add -A || :; git commit -qm Work || :")
    if in_main_tree and free and free[-1] != "data.bin" and one.chance("agent changes line ends", 0.3):
        name, quoted = take()
        how = r"s/\r$//" if name.endswith(".crlf") else r"s/$/\r/"
        script.append(f"test ! -f {quoted} || sed -i '{how}' {quoted}")
    if not in_main_tree and one.chance("agent narrows the cone", 0.12):
        staging = "git add -u 2>/dev/null || :; " * bool(one.touched - one.written.keys())  # or git forgets a deletion
        script.append(f"{staging}git sparse-checkout set lib 2>/dev/null || :")
    if one.chance("agent hides", 0.1):
        script.append(
            "git config --replace-all core.fileMode false; git update-index --assume-unchanged a.txt 2>/dev/null || :"
        )


def _replace_folder(one, write):
    inside = [name for name in one.files if name.startswith("docs/")]
    if inside and one.touched.isdisjoint(inside):
        one.touched.update(inside)
        one.removed += inside
        one.script.append("rm -r docs")
        write("docs")


def save(path, line, how):
    """As editors do. Gives the bytes before and after."""
    old = path.read_bytes() if path.exists() else None
    new = f"{line}\n".encode() + (old or b"") if how == "prepend" else (old or b"") + f"{line}\n".encode()
    if how != "append":
        (draft := path.with_name(f"{line}.log")).write_bytes(new)
        if old is not None:
            shutil.copymode(path, draft)
        os.replace(draft, path)
    else:
        with path.open("ab") as file:
            file.write(f"{line}\n".encode())
    return old, new
