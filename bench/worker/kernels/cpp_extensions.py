"""Compiles a suite's C++ and CUDA once for each build, and loads it."""

import ctypes
import mmap
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import torch

from bench.environment import hide
from bench.records import CaseFailure, Code, resolve_path
from bench.serialisation import digest
from bench.worker.kernels.compiler_flags import (
    Flags,
    compiler_flags,
    has_cuda,
    names_a_gpu,
    openmp_runtime,
    quoted,
    with_absolute_paths,
)
from bench.worker.process.channel import Channel
from bench.worker.process.error_messages import describe

MAX_ERROR_LINES = 6  # the first errors are the causes; the rest mostly follow from them
LOCK_POLL_S = 0.2  # on Windows, whose waiting lock gives up after ten seconds
# In a library's symbols: of GCC's, LLVM's and MSVC's OpenMP, and of torch's own pool of threads.
_STARTS_THREADS = b"GOMP_parallel", b"__kmpc_fork_call", b"_vcomp_fork", b"invoke_parallel"
_IN_PARALLEL_FOR = b"ParallelGuard"  # which at::parallel_for and at::parallel_reduce use either way
_OPENMP_PRAGMA = re.compile(rb"^\s*#\s*pragma\s+omp\s+parallel", re.MULTILINE)
_ERROR_LINE = re.compile(
    r"\berror\b|fatal +:|undefined (reference|symbol)|cannot find|not found", re.IGNORECASE
)


class Extensions:
    def __init__(self, folder: Path, build: str, scratch: Path, channel: Channel) -> None:
        """`build` names torch's binaries and the kind of machine: a library is good for just that pair."""
        self._folder, self._build, self._scratch, self._channel = folder, build, scratch, channel

    def load(self, code: Code, threads: int = 1) -> list[str]:
        """Gives notes for a result that asks for so many threads."""
        libraries = {name: resolve_path(code.root, name) for name in code.library}
        if (code.library or code.sources) and (runtime := openmp_runtime()):
            ctypes.CDLL(str(runtime), ctypes.RTLD_GLOBAL)  # so that a library finds it with no link to it
        for name, path in libraries.items():
            _load(path, name)
        for name in code.shaders:
            _compile_shader(resolve_path(code.root, name), name)
        code = replace(code, sources=tuple(name for name in code.sources if name not in code.shaders))
        if code.sources:
            libraries[code.sources[0]] = self._load_sources(code)
        sources = [resolve_path(code.root, name) for name in code.sources]
        return [
            f"{name} was built without OpenMP, so its parallel loops run on one thread, not on {threads}"
            for name, path in libraries.items()
            if threads > 1 and _is_serial(path, sources if name in code.sources else ())
        ]

    def _load_sources(self, code: Code) -> Path:
        self._channel.step("compiling its sources", may_be_slow=True)
        flags, compilers = _toolchain(code)
        # Python files do not count: a change to a reference must not rebuild the kernel.
        contents = sorted(content for name, content in code.files.items() if not name.endswith(".py"))
        # With paths as the suite gives them, so that a copy of the suite finds the same library.
        chosen = [[flag.replace(code.root, "") for flag in each] for each in flags]
        key = digest([self._build, compilers, contents, code.sources, chosen, code.ldflags, code.include])
        suffix = ".dll" if sys.platform == "win32" else ".so"
        library = self._folder / f"{Path(code.sources[0]).stem}-{key}{suffix}"
        if library.exists() or not self._compile(code, flags, library):
            self._channel.step("loading its code")
            _load(library, code.sources[0])
        return library

    def _compile(self, code: Code, flags: Flags, library: Path) -> bool:
        """Compiles the library if no other process has. Returns True if this one did, which also loads it."""
        # A failure is remembered for the run, as each case would fail alike.
        failed = self._scratch / f"{library.stem}.failed"
        self._folder.mkdir(parents=True, exist_ok=True)
        with _locked(library.with_suffix(".lock")):
            if library.exists():
                return False
            if failed.exists():
                raise CaseFailure("error", failed.read_text("utf-8"))
            # A new folder each time: torch's lock file would outlive a killed build, and block the next.
            # Windows cannot remove a library that is loaded, so there it stays until the run ends.
            with tempfile.TemporaryDirectory(dir=self._scratch, ignore_cleanup_errors=True) as work:
                try:
                    built = _build(code, flags, library.stem, work)
                except (RuntimeError, OSError, ImportError, subprocess.SubprocessError) as error:
                    failed.write_text(reason := _compiler_error(error, code), "utf-8")
                    raise CaseFailure("error", reason) from error
                Path(shutil.copy(built, library.with_suffix(".draft"))).replace(library)
        return True


def _compile_shader(path: Path, name: str) -> None:
    """Only for its errors: the user's own Python compiles the shader again, and launches it."""
    try:
        torch.mps.compile_shader(path.read_text("utf-8"))
    except (SyntaxError, RuntimeError) as error:
        raise CaseFailure("error", f"cannot build {name}: {describe(error)}") from error


def _toolchain(code: Code) -> tuple[Flags, list[str]]:
    """The flags, with the GPUs' architectures among them, and the versions of the compilers."""
    cuda = has_cuda(code.sources)
    flags = compiler_flags(with_absolute_paths(code.cflags, code.root), cuda)
    if sys.platform == "win32":  # torch runs `cl` whatever CXX says, and it prints its version unasked
        versions = [_version(["cl"], "no C++ compiler 'cl'; run bench in Visual Studio's developer prompt")]
    else:
        cxx = shlex.split(os.environ.get("CXX", "c++"))
        versions = [_version([*cxx, "--version"], f"no C++ compiler {cxx[0]!r}; install one, or set CXX")]
    if cuda and torch.version.hip:
        gpus = range(torch.cuda.device_count())
        versions += [torch.cuda.get_device_properties(index).gcnArchName for index in gpus]
        versions.append(os.environ.get("PYTORCH_ROCM_ARCH", ""))
    elif cuda:
        from torch.utils import cpp_extension

        if not (
            torch.cuda.is_available() or os.environ.get("TORCH_CUDA_ARCH_LIST") or names_a_gpu(flags.nvcc)
        ):
            raise CaseFailure("error", "there is no GPU to compile for; name one in TORCH_CUDA_ARCH_LIST")
        nvcc = str(Path(cpp_extension.CUDA_HOME or "", "bin", "nvcc"))
        versions.append(_version([nvcc, "--version"], "no nvcc; install the CUDA toolkit, or set CUDA_HOME"))
        # torch leaves these out if any flag contains "arch", as -march=native or a folder "research" does.
        flags.nvcc.extend([] if names_a_gpu(flags.nvcc) else cpp_extension._get_cuda_arch_flags())
    return flags, versions


def _version(command: list[str], if_missing: str) -> str:
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    except OSError as error:
        raise CaseFailure("error", if_missing) from error
    return done.stdout + done.stderr


def _build(code: Code, flags: Flags, name: str, work: str) -> Path:
    from torch.utils import cpp_extension

    def beside_suite(names: tuple[str, ...]) -> list[str]:
        return [str(resolve_path(code.root, each)) for each in names]

    cpp_extension.load(
        name := re.sub(r"\W", "_", f"ops_{name}"),
        beside_suite(code.sources),
        extra_cflags=quoted(flags.cxx),
        extra_cuda_cflags=quoted(flags.nvcc),
        extra_ldflags=quoted(with_absolute_paths(code.ldflags, code.root, linking=True)),
        extra_include_paths=beside_suite(code.include),
        build_directory=work,
        is_python_module=False,
    )
    return next(Path(work).glob(f"{name}*{cpp_extension.LIB_EXT}"))


def _load(path: Path, name: str) -> None:
    try:
        torch.ops.load_library(str(path))
    except OSError as error:
        raise CaseFailure("error", f"cannot load {name}: {describe(error.__cause__ or error)}") from error


def _is_serial(library: Path, sources: Sequence[Path]) -> bool:
    """Whether it has parallel loops, and none of the functions that would run one on several threads."""
    with library.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as binary:
        if any(binary.find(name) >= 0 for name in _STARTS_THREADS):
            return False
        has_parallel_for = binary.find(_IN_PARALLEL_FOR) >= 0
    return has_parallel_for or any(_OPENMP_PRAGMA.search(source.read_bytes()) for source in sources)


def _compiler_error(error: Exception, code: Code) -> str:
    text = f"{error}\n{error.__cause__ or ''}".replace(f"{code.root}{os.sep}", "")
    printed = (line for line in text.splitlines() if "-DTORCH_EXTENSION_NAME" not in line)  # no command
    lines = [line.strip() for line in printed if _ERROR_LINE.search(line)]
    lines = [line for line in dict.fromkeys(lines) if not line.startswith("Error building extension")]
    cause = " | ".join(hide(line)[:300] for line in lines[:MAX_ERROR_LINES]) or describe(error)
    return f"cannot build {', '.join(code.sources)}: {cause}"


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """Holds a file lock, which the system releases however the process ends."""
    with path.open("w") as file:
        if sys.platform == "win32":
            import msvcrt

            while True:
                with suppress(PermissionError):  # another process has it
                    msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
                    break
                time.sleep(LOCK_POLL_S)
        else:
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX)
        yield
