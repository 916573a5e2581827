"""A side's own copy of the user's repository, and its build. A commit's copy is kept for the next time."""

import json
import os
import re
import shutil
import subprocess
import sysconfig
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import platformdirs
from filelock import FileLock, Timeout

from bench import environment
from bench.errors import explaining_os_errors
from bench.paths import projects_around
from bench.runner.builds.build_fingerprint import fingerprint
from bench.runner.builds.git import Commit, Repository, outside_git
from bench.runner.builds.sides import BuildChoice, ProjectCopy, SideError, launch_side
from bench.runner.hardware.machine import describe_machine
from bench.runner.processes.reaper import OWN_SESSION
from bench.runner.processes.workspace import open_workspace
from bench.serialisation import Json, digest

MAX_KEPT = 8  # copies, of all repositories together: a build can take gigabytes
LOG_LINES = 40  # of a failed build that are shown; the first error is seldom further from the end
_READY = "ready"  # written last, so a copy without it is never used
_LOCK, _LOG = "lock", "build.log"
_OWN_PROJECT = Path(__file__).resolve().parents[2] / "worker" / "process" / "own_project.py"
_PROBE = Path(__file__).with_name("environment_probe.py")
# What compilers, CMake and the usual setup.py read. Others, such as a job's number, change with each run.
_BUILD_VARIABLE = re.compile(
    r"CC|CXX|\w*FLAGS|\w*DEBUG|CPATH|(\w+_INCLUDE|LIBRARY)_PATH|CUDA_(HOME|PATH)|\w+_ARCH(_LIST)?"
    r"|(CMAKE|SKBUILD|USE|FORCE|WITH)_\w+"
)


def cache_folder() -> Path:
    return platformdirs.user_cache_path("bench").resolve() / "checkouts"


@dataclass(frozen=True)
class Checkouts:
    repository: Repository
    command: str | None  # that builds a side, at the top of its tree
    suite_folders: Sequence[Path]
    home: Path  # of this working tree's copies
    say: Callable[[str], None]

    def side(self, side: int, choice: BuildChoice, commit: Commit | None) -> BuildChoice:
        """The choice with a built copy of the commit, or with the working tree, which is built each time."""
        launch, top = launch_side(side, choice), self.repository.top
        variables = outside_git({**os.environ, **launch.env})
        parts = list(self.repository.parts(commit.hash)) if commit else []
        facts = _probe(side, launch.python, variables) if self.command else {}
        recipe = commit and self.command and [self.command, _toolchain(facts, variables, launch.env)]
        folder = self.home / digest([[(str(place), own) for place, _, own in parts], recipe])
        copy = ProjectCopy(top, folder / "tree" if commit else top, folder / "project.json", self.command)
        name = f"commit {commit.short}" if commit else "the working tree"
        with explaining_os_errors("write to", folder):
            if not (is_kept := commit and (folder / _READY).exists()):
                _remove(folder)
                folder.mkdir()
                for place, repository, own in parts:
                    repository.check_out(own, copy.tree / place)
            os.utime(folder)
            _remove_oldest(self.home)
            self._describe(copy, folder / "env" / facts.get("site", "site-packages"))
            if self.command and not is_kept:
                self.say(f"Building {name}. Its log is {folder / _LOG}.")
                if failure := _build(copy, launch.python, facts, variables):
                    raise SideError(side, f"the build of {name} {failure}")
                if commit and _probe(side, launch.python, variables)["local"] != facts["local"]:
                    raise SideError(
                        side,
                        f"the build of {name} installed it into the environment of {launch.python}. "
                        "Install your working tree there again, and let --build call plain `python`.",
                    )
            (folder / _READY).touch()
        return replace(choice, project=copy)

    def _describe(self, copy: ProjectCopy, site: Path) -> None:
        """For the worker's `own_project`."""
        projects = [copy.top]
        for folder in self.suite_folders:
            around = (each for each in projects_around(folder)[::-1] if each.is_relative_to(copy.top))
            projects += [each for each in around if each != folder or _is_project(each)]
        roots = [copy.own(each) / name for each in dict.fromkeys(projects[::-1]) for name in ("src", "")]
        found = [str(each) for each in roots if each.is_dir() and not (each / "__init__.py").exists()]
        facts = {"top": str(copy.top), "tree": str(copy.tree), "site": str(site), "roots": found}
        copy.description.write_text(json.dumps({**facts, "is_built": bool(self.command)}))


def _is_project(folder: Path) -> bool:
    return any((folder / name).exists() for name in ("pyproject.toml", "setup.py"))


@contextmanager
def open_checkouts(
    repository: Repository, command: str | None, suite_folders: Sequence[Path], say: Callable[[str], None]
) -> Iterator[Checkouts]:
    """Commands in one working tree take turns, since one would build it while another measures it."""
    environment.remember_credentials(command or "")
    home = cache_folder() / digest(str(repository.top))
    with explaining_os_errors("write to", home):
        home.mkdir(parents=True, exist_ok=True)
        lock = FileLock(home / _LOCK)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            say(f"Waiting for another comparison of {repository.top}.")
            lock.acquire()
    try:
        yield Checkouts(repository, command, suite_folders, home, say)
    finally:
        lock.release()


def _probe(side: int, python: str, variables: Mapping[str, str]) -> Json:
    with explaining_os_errors("start", python):
        done = subprocess.run([python, _PROBE], env=variables, capture_output=True, check=False)
    if done.returncode:
        raise SideError(side, f"{python} cannot be used: {done.stderr.decode(errors='replace').strip()}")
    return dict(json.loads(done.stdout.splitlines()[-1]))


def _toolchain(facts: Json, variables: Mapping[str, str], given: Mapping[str, str]) -> list[object]:
    """What makes a kept build stale, besides its commit and its command."""
    names = [*variables.get("CXX", "").split(), *variables.get("CC", "").split(), "c++", "nvcc"]
    compilers = filter(None, (shutil.which(name, path=variables.get("PATH")) for name in names))
    return [
        [facts["python"], facts["sites"], facts["packages"], describe_machine().key],
        facts["torch"] and fingerprint(None, Path(facts["torch"])),
        [(path, (status := Path(path).stat()).st_size, status.st_mtime_ns) for path in compilers],
        sorted(each for each in variables.items() if each[0] in given or _BUILD_VARIABLE.fullmatch(each[0])),
    ]


def _build(copy: ProjectCopy, python: str, facts: Json, variables: Mapping[str, str]) -> str | None:
    """Says how it failed, if it did.

    It runs in a virtual environment that sees the user's packages, so what it installs is this side's alone.
    """
    folder = copy.description.parent
    env, log = folder / "env", folder / _LOG
    scripts, site = env / facts["scripts"], env / facts["site"]
    path = scripts, Path(python).parent, variables.get("PATH", os.defpath), sysconfig.get_path("scripts")
    own = {
        **copy.environment(variables),
        **dict.fromkeys(("PIP_PYTHON", "UV_PYTHON"), str(env)),
        "VIRTUAL_ENV": str(env),
        "PATH": os.pathsep.join(map(str, path)),
        "PWD": str(copy.tree),
        "TORCH_EXTENSIONS_DIR": str(folder / "torch_extensions"),
    }
    with log.open("wb") as output, open_workspace() as workspace:

        def run(command: str | Sequence[str | Path], **settings: str) -> int:
            process = subprocess.Popen(
                command,
                shell=isinstance(command, str),
                cwd=copy.tree if isinstance(command, str) else folder,
                env={**variables, **settings},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                **OWN_SESSION,
            )
            workspace.register_worker(process.pid)  # so that it ends with this process, however that ends
            status = process.wait()
            workspace.unregister_worker(process.pid)
            return status

        if not (status := run([python, "-m", "venv", "--without-pip", env])):
            shutil.copy(_OWN_PROJECT, site / "_bench_own_project.py")
            steps = f"[*map(site.addsitedir, {facts['sites']!a}), __import__('_bench_own_project').install()]"
            # A worker reads this folder too, and has the user's packages already.
            (site / "zz_bench.pth").write_text(f"import site, sys; sys.prefix == {str(env)!a} and {steps}\n")
            status = run(str(copy.command), **own)
    if not status:
        return None
    environment.remember(variables)
    with log.open(errors="replace") as lines:
        last = environment.hide("".join(deque(lines, LOG_LINES))).rstrip()
    return (
        f"failed with status {status}. Its log, {log}, {f'ends:{os.linesep}{last}' if last else 'is empty'}"
    )


def _remove_oldest(own_home: Path) -> None:
    """A copy is as old as its last use. Those of a working tree that another command is using stay."""
    ages = {}
    for folder in filter(Path.is_dir, cache_folder().glob("*/*")):
        with suppress(FileNotFoundError):  # another command has just removed it
            ages[folder] = folder.stat().st_mtime_ns
    for folder in sorted(ages, key=ages.__getitem__)[:-MAX_KEPT]:
        with suppress(Timeout, OSError):
            if folder.parent == own_home:
                _remove(folder)
            else:
                with FileLock(folder.parent / _LOCK, blocking=False):
                    _remove(folder)


def _remove(folder: Path) -> None:
    (folder / _READY).unlink(missing_ok=True)
    if folder.exists():
        shutil.rmtree(folder)
