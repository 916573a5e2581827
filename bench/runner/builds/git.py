"""Reads the user's git repository, and copies its commits elsewhere. It writes nothing there."""

import os
import shlex
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from bench.errors import BenchError, explaining_os_errors

_SUBMODULE_MODE = "160000"
# git sets these for a hook, and they would lead any other git to the user's repository or index.
_LOCAL_VARIABLES = "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR"
# Settings of the user's that would leave files out of a copy, or write beside the user's own index.
_FOR_A_COPY = (
    *("core.sparseCheckout=false", "core.splitIndex=false", "index.sparse=false", "core.fsmonitor=false"),
    *("submodule.recurse=false", f"core.hooksPath={os.devnull}"),
)


def outside_git(variables: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in variables.items() if name not in _LOCAL_VARIABLES}


def _git(folder: Path, *words: str, given: str = "", check: bool = True, **variables: str) -> str:
    """What it prints. Without `check`, a failure gives nothing."""
    with explaining_os_errors("start", "git"):
        done = subprocess.run(
            ["git", "-C", folder, *words],
            input=os.fsencode(given),
            capture_output=True,
            env=outside_git(os.environ) | {"GIT_OPTIONAL_LOCKS": "0"} | variables,
            check=False,
        )
    if done.returncode and check:
        raise BenchError(f"git failed in {folder}: {done.stderr.decode(errors='replace').strip()}")
    return "" if done.returncode else os.fsdecode(done.stdout).removesuffix("\n")


@dataclass(frozen=True)
class Commit:
    hash: str
    subject: str

    @property
    def short(self) -> str:
        return self.hash[:10]

    def __str__(self) -> str:
        return f"{self.short} ({self.subject})"


@dataclass(frozen=True)
class Repository:
    top: Path  # of the working tree

    @staticmethod
    def around(folder: Path) -> "Repository":
        """The folder's, unless it has none or is a submodule of the current folder's. Then it is that one."""
        top = _git(folder, "rev-parse", "--show-toplevel", check=False)
        here = _git(Path.cwd(), "rev-parse", "--show-toplevel", check=not top)
        if top and here and _git(Path(top), "rev-parse", "--show-superproject-working-tree") == here:
            top = here
        return Repository(Path(top or here).resolve())

    @property
    def is_dirty(self) -> bool:
        return bool(_git(self.top, "status", "--porcelain", "--untracked-files=no"))

    @property
    def is_bisecting(self) -> bool:
        return self._own_path("BISECT_START").exists()

    def ignores(self, path: Path) -> bool:
        return bool(_git(self.top, "check-ignore", str(path), check=False))

    def commit(self, ref: str) -> Commit:
        """As for `git switch`, a branch that only origin has goes by its own name."""
        for name in (ref, f"origin/{ref}"):
            verify = "rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}"
            if found := _git(self.top, *verify, check=False):
                return self._log("-1", found)[0]
        raise BenchError(f"{self.top} has no commit {ref}.{self._how_to_fetch(ref)}")

    def merge_base(self, ref: str, head: str = "HEAD") -> Commit:
        if found := _git(self.top, "merge-base", self.commit(ref).hash, self.commit(head).hash, check=False):
            return self.commit(found)
        raise BenchError(f"{ref} and {head} have no commit in common in {self.top}.{self._how_to_fetch(ref)}")

    def commits_after(self, first: Commit, last: str) -> list[Commit]:
        """Oldest first. A merged branch counts as its merge."""
        return self._log("--first-parent", "--reverse", f"{first.hash}..{self.commit(last).hash}")

    def parts(self, commit: str, place: Path = Path()) -> Iterator[tuple[Path, "Repository", str]]:
        """The commit and each submodule that the user has, with its place in the tree and its own commit."""
        yield place, self, commit
        for entry in self._ask("ls-tree", "--full-tree", "-r", "-z", commit).split("\0"):
            if not entry.startswith(_SUBMODULE_MODE):
                continue
            facts, _, name = entry.partition("\t")
            wanted, kept = facts.split()[-1], self._own_path(f"modules/{name}")
            if (self.top / name / ".git").exists():
                inner = Repository(self.top / name)
            elif kept.is_dir():  # the branch has removed it
                inner = Repository(kept)
            else:
                continue
            if not inner._ask("cat-file", "-t", wanted, check=False):
                fetch = shlex.join(["git", "-C", str(inner.top), "fetch", "origin", wanted])
                raise BenchError(f"submodule {place / name} lacks commit {wanted}. Fetch it with:\n  {fetch}")
            yield from inner.parts(wanted, place / name)

    def check_out(self, commit: str, tree: Path) -> None:
        """Makes a repository that borrows this one's objects, since a build may ask git for its version.

        This one writes the files, as only it can fetch what a partial clone or LFS has left out.
        """
        tree.mkdir(parents=True, exist_ok=True)
        _git(tree, "init", "--template=", f"--object-format={self._ask('rev-parse', '--show-object-format')}")
        (tree / ".git/objects/info/alternates").write_bytes(os.fsencode(self._own_path("objects")) + b"\n")
        if (shallow := self._own_path("shallow")).exists():
            shutil.copy(shallow, tree / ".git")
        settings = [word for each in _FOR_A_COPY for word in ("-c", each)]
        place = {"GIT_INDEX_FILE": str(tree / ".git/index"), "GIT_WORK_TREE": str(tree)}
        _git(self.top, *settings, "read-tree", "--reset", "-u", commit, given="", check=True, **place)
        tags = self._ask("for-each-ref", "--format=create %(refname) %(objectname)", "refs/tags")
        _git(tree, *settings, "update-ref", "--stdin", given=tags and f"{tags}\n")
        _git(tree, *settings, "update-ref", "--no-deref", "HEAD", commit)

    def _ask(self, *words: str, check: bool = True) -> str:
        """Also of a submodule whose folder is gone, where git would stop at its setting of that folder."""
        return _git(self.top, "--work-tree=.", *words, check=check)

    def _own_path(self, name: str) -> Path:
        return (self.top / self._ask("rev-parse", "--git-path", name)).resolve()

    def _log(self, *words: str) -> list[Commit]:
        listed = _git(self.top, "log", "-z", "--no-show-signature", "--format=%H %s", *words, "--")
        # A subject is shown and stored, and need not be UTF-8.
        lines = os.fsencode(listed).decode(errors="replace").split("\0")
        return [Commit(*line.split(" ", 1)) for line in lines if line]

    def _how_to_fetch(self, ref: str) -> str:
        if not (remotes := _git(self.top, "remote").split()):
            return ""
        remote = next((each for each in (ref.partition("/")[0], "origin") if each in remotes), remotes[0])
        is_shallow = _git(self.top, "rev-parse", "--is-shallow-repository") == "true"
        elsewhere = ["-C", str(self.top)] * (not Path.cwd().is_relative_to(self.top))
        branches = f"+refs/heads/*:refs/remotes/{remote}/*"
        fetch = shlex.join(["git", *elsewhere, "fetch", *["--unshallow"] * is_shallow, remote, branches])
        if is_shallow:
            return f" The clone is shallow. In GitHub Actions set `fetch-depth: 0`, or run:\n  {fetch}"
        return f" If {remote} has it, run:\n  {fetch}"
