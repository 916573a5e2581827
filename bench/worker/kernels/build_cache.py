"""Keeps built libraries between runs, each with the files that its compiler and linker read."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import torch

from bench.environment import hide
from bench.serialisation import Json, digest, file_digest
from bench.worker.kernels.loaded_files import TORCH_AND_BENCH, is_installed, note_build
from bench.worker.process.error_messages import describe
from bench.worker.process.thread_affinity import on_all_cores

LOCK_POLL_S = 0.2  # on Windows, whose waiting lock gives up after ten seconds
MAX_ERROR_LINES = 6  # the first errors are the causes; the rest mostly follow from them
INPUTS = "inputs.json"
_INLINE_SOURCES = "main.cpp", "cuda.cu", "sycl.sycl"  # which `load_inline` writes into the build's folder
# Those that torch, the compilers and the linkers read.
_VARIABLES = (
    *("CXX", "CC", "CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "LD_RUN_PATH", "SDKROOT"),
    *("CUDA_HOME", "CUDA_PATH", "CUDNN_HOME", "PYTORCH_NVCC", "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"),
    *("TORCH_CUDA_ARCH_LIST", "PYTORCH_ROCM_ARCH", "TORCH_XPU_ARCH_LIST", "INCLUDE", "LIB", "CL", "_CL_"),
)
_ERROR_LINE = re.compile(
    r"\berror\b|fatal +:|undefined (reference|symbol)|cannot find|not found", re.IGNORECASE
)
_LINK = "$cxx $in $ldflags -o $out"
_LINKED = "linked.txt"

_held_locks: set[Path] = set()


class BuildError(RuntimeError):
    """With the compiler's first errors. torch raises a RuntimeError too, which users' code may expect."""


@dataclass(frozen=True)
class Recipe:
    """What is known of a build before it runs."""

    name: str
    sources: Sequence[str]  # absolute paths
    flags: Sequence[str]  # of all its compilers, with its folders of headers as -I
    rest: Any  # whatever else decides the library, as JSON
    folder: Path | None = None  # to build in, if not in a new one

    def is_inline(self, source: str) -> bool:
        return Path(source).parent == self.folder and Path(source).name in _INLINE_SOURCES


@dataclass(frozen=True)
class BuildCache:
    folder: Path
    build: str  # names torch's binaries and the kind of machine: a library is good for just that pair
    scratch: Path
    root: str  # paths below it are kept relative, so that a copy of the suite finds the same library
    slow_step: Callable[[], AbstractContextManager[object]] = nullcontext

    def library(self, recipe: Recipe, run_torch: Callable[[Path], object]) -> Path:
        """The library, which is not loaded. `run_torch` has cpp_extension build it in the given folder."""
        home = self.folder / f"{recipe.name}-{self.key(recipe)}"
        if not (found := self._find(home)):
            with self.locked(home.name):
                found = self._find(home) or self._build(home, recipe, run_torch)
        folder, inputs = found
        note_build(folder / inputs["library"], (str(Path(self.root, name)) for name in inputs["own"]))
        return folder / str(inputs["library"])

    def key(self, recipe: Recipe) -> str:
        sources = [
            (Path(path).name if recipe.is_inline(path) else self._relative(path), file_digest(Path(path)))
            for path in recipe.sources
        ]
        flags = [f"-I{self._relative(flag[2:])}" if flag.startswith("-I") else flag for flag in recipe.flags]
        variables = [os.environ.get(name) for name in _VARIABLES]
        return digest([self.build, cxx_version(), variables, recipe.name, sources, flags, recipe.rest])

    @contextmanager
    def locked(self, name: str) -> Iterator[None]:
        """Holds a file lock, which the system releases however the process ends."""
        if (path := self.folder / f"{name}.lock") in _held_locks:
            yield
            return
        self.folder.mkdir(parents=True, exist_ok=True)
        with path.open("w") as file:
            if not _try_lock(file.fileno()):
                with self.slow_step():
                    while not _try_lock(file.fileno()):
                        time.sleep(LOCK_POLL_S)
            _held_locks.add(path)
            try:
                yield
            finally:
                _held_locks.remove(path)

    def _relative(self, path: str) -> str:
        return path.removeprefix(f"{self.root}{os.sep}") if path != self.root else "."

    @property
    def _this_run(self) -> str:
        return digest([str(self.scratch), self.root])

    def _find(self, home: Path) -> tuple[Path, Json] | None:
        """The build of this recipe whose files are all as they were."""
        mark = cache(lambda name: _mark(Path(self.root, name)))
        for listing in home.glob(f"*/{INPUTS}"):
            with suppress(OSError, ValueError):  # a damaged entry is built again
                inputs = json.loads(listing.read_bytes())
                if (
                    inputs["only_for"] in (None, self.root, self._this_run)
                    and listing.with_name(inputs["library"]).exists()
                    and all(mark(name) == known for name, known in inputs["files"].items())
                ):
                    return listing.parent, inputs
        return None

    def _build(self, home: Path, recipe: Recipe, run_torch: Callable[[Path], object]) -> tuple[Path, Json]:
        # A failure is remembered for the run, as each case would fail alike.
        if (failed := self.scratch / f"{home.name}-{self._this_run}.failed").exists():
            raise BuildError(failed.read_text("utf-8"))
        with self.slow_step(), tempfile.TemporaryDirectory(dir=self.scratch) as new:
            work, began_ns = recipe.folder or Path(new), time.time_ns()
            try:
                built = _run_in(work, recipe.name, run_torch)
            except (RuntimeError, OSError, ImportError, subprocess.SubprocessError) as error:
                failed.write_text(reason := self._reason(error), "utf-8")
                raise BuildError(reason) from error
            inputs = {"library": built.name, **self._inputs(recipe, work, began_ns)}
            (folder := home / digest(inputs)).mkdir(parents=True, exist_ok=True)
            copy_whole(built, folder / built.name)
            Path(new, INPUTS).write_text(json.dumps(inputs), "utf-8")
            copy_whole(Path(new, INPUTS), folder / INPUTS)  # last: without it, the folder is no entry
        return folder, inputs

    def _reason(self, error: Exception) -> str:
        text = f"{error}\n{error.__cause__ or ''}".replace(f"{self.root}{os.sep}", "")
        text = re.sub(rf"{re.escape(str(self.scratch))}\S*[/\\]", "", text)
        printed = (line for line in text.splitlines() if "-DTORCH_EXTENSION_NAME" not in line)  # no command
        lines = [line.strip() for line in printed if _ERROR_LINE.search(line)]
        lines = [line for line in dict.fromkeys(lines) if not line.startswith("Error building extension")]
        return " | ".join(hide(line)[:300] for line in lines[:MAX_ERROR_LINES]) or describe(error)

    def _inputs(self, recipe: Recipe, work: Path, began_ns: int) -> Json:
        compiled, objects = _compiled_files(work)
        read = {*recipe.sources, *compiled, *_linked_files(work)}
        read = {path for path in read if not (recipe.is_inline(path) or path.startswith(TORCH_AND_BENCH))}
        tools = tuple(f"{each}{os.sep}" for each in _toolchains() if not Path(self.root).is_relative_to(each))
        own = {path for path in read if not (is_installed(path) or path.startswith(tools))}
        files = {self._relative(path): _mark(Path(path)) for path in read | _shadows(recipe, own)}
        only_for = None
        if objects < len(recipe.sources) or any(_is_unsure(Path(path), began_ns) for path in own):
            only_for = self._this_run  # hipcc and SYCL's compiler do not say what they read
        elif any(Path(self._relative(path)).is_absolute() for path in own):
            only_for = self.root  # ../common is another folder for a copy of the suite
        return {"files": files, "own": sorted(map(self._relative, own)), "only_for": only_for}


def copy_whole(source: Path, target: Path) -> None:
    """Whoever has the target open, or opens it meanwhile, sees all of one version."""
    Path(shutil.copy(source, target.with_suffix(".draft"))).replace(target)


@contextmanager
def replaced(owner: object, name: str, value: object) -> Iterator[None]:
    original = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, original)


def cxx_version() -> str | None:
    """None if there is no compiler. On Windows torch runs `cl` whatever CXX says."""
    if sys.platform == "win32":
        return version_of("cl")  # which prints it unasked
    return version_of(*shlex.split(os.environ.get("CXX", "c++")), "--version")


@cache
def version_of(*command: str) -> str | None:
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    except OSError:
        return None
    return done.stdout + done.stderr


def gpu_toolchain() -> list[object]:
    """What decides the code for a GPU, besides flags and variables."""
    from torch.utils import cpp_extension

    gpus = map(torch.cuda.get_device_properties, range(torch.cuda.device_count()))
    if torch.version.hip:
        return [gpu.gcnArchName for gpu in gpus]
    nvcc = version_of(str(Path(cpp_extension.CUDA_HOME or "", "bin", "nvcc")), "--version")
    return [nvcc, *((gpu.major, gpu.minor) for gpu in gpus)]


def _run_in(work: Path, name: str, run_torch: Callable[[Path], object]) -> Path:
    """Builds all of it again, on every core, and has the compiler and the linker list what they read."""
    from torch.utils import cpp_extension

    run_ninja = cpp_extension._run_ninja_build

    def run_ninja_with_listing(*args: Any, **kwargs: Any) -> None:
        rules = (work / "build.ninja").read_bytes()
        rules = rules.replace(b" -MMD ", b" -MD ", 1)  # which leaves out whatever -isystem finds
        (work / "build.ninja").write_bytes(
            rules.replace(_LINK.encode(), f"{_LINK} -Wl,-t >{_LINKED}".encode())
        )
        run_ninja(*args, **kwargs)

    library = work / f"{name}{cpp_extension.LIB_EXT}"
    for leftover in ("lock", ".ninja_log", ".ninja_deps", library):  # torch's lock outlives a killed build
        (work / leftover).unlink(missing_ok=True)
    with ExitStack() as stack:
        stack.enter_context(replaced(cpp_extension, "_run_ninja_build", run_ninja_with_listing))
        stack.enter_context(replaced(cpp_extension, "_import_module_from_library", lambda *args: None))
        # With no memory of earlier builds, torch neither renames this one nor skips it.
        stack.enter_context(replaced(cpp_extension.JIT_EXTENSION_VERSIONER, "entries", {}))
        stack.enter_context(on_all_cores())
        program = run_torch(work)  # only the build of a program gives its path
    return Path(program) if isinstance(program, str) else library


def _toolchains() -> list[Path]:
    """The folders that the compilers are installed in, with their own headers and libraries."""
    from torch.utils import cpp_extension

    cxx = shutil.which(shlex.split(cpp_extension.get_cxx_compiler())[-1])
    homes = cxx and Path(cxx).resolve().parent.parent, cpp_extension.CUDA_HOME, cpp_extension.ROCM_HOME
    return [Path(home) for home in homes if home]


def _compiled_files(work: Path) -> tuple[set[str], int]:
    """What the compilers read, which ninja has taken from them, and for how many objects they said so."""
    listed = subprocess.run(["ninja", "-t", "deps"], cwd=work, capture_output=True, check=False).stdout
    lines = os.fsdecode(listed).splitlines()
    files = {os.path.normpath(work / line[4:]) for line in lines if line.startswith("    ")}
    return files, sum(": #deps " in line for line in lines)


def _linked_files(work: Path) -> set[str]:
    """A linker may print an archive's member, or the option that found a file, in brackets."""
    listed = os.fsdecode((work / _LINKED).read_bytes()) if (work / _LINKED).exists() else ""
    names = {part for line in listed.splitlines() for part in (line, *re.split("[()]", line))}
    outside = (name for name in names if Path(name).name != name)  # the rest are this build's objects
    return {os.path.normpath(work / name) for name in outside if (work / name).is_file()}


def _shadows(recipe: Recipe, read: set[str]) -> set[str]:
    """The other places where the compiler may look for these files, and would find a new one first."""
    folders = {Path(path).parent for path in recipe.sources if not recipe.is_inline(path)}
    folders |= {
        Path(flag[2:]) for flag in recipe.flags if flag.startswith("-I") and Path(flag[2:]).is_absolute()
    }
    names = {
        path.relative_to(each) for path in map(Path, read) for each in folders if path.is_relative_to(each)
    }
    return {str(folder / name) for folder in folders for name in names if not (folder / name).exists()}


def _is_unsure(path: Path, began_ns: int) -> bool:
    """Whether the file may have had other content when the compiler read it."""
    return not path.is_file() or began_ns <= path.stat().st_mtime_ns <= time.time_ns()


def _mark(path: Path) -> str | None:
    """Changes when the file does. A build reads hundreds of the system's, so those go by size and date."""
    try:
        if is_installed(str(path)):
            return f"{(status := path.stat()).st_size} {status.st_mtime_ns}"
        return file_digest(path)
    except OSError:
        return None


def _try_lock(descriptor: int) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):  # another process has it
        return False
    return True
