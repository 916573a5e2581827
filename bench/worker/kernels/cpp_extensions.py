"""Compiles a suite's C++ and CUDA once for each build, and loads it."""

import ctypes
import mmap
import os
import re
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch

from bench.records import CaseFailure, Code, resolve_path
from bench.worker.kernels.build_cache import BuildCache, BuildError, Recipe, cxx_version, gpu_toolchain
from bench.worker.kernels.compiler_flags import (
    Flags,
    compiler_flags,
    has_cuda,
    names_a_gpu,
    openmp_runtime,
    quoted,
    with_absolute_paths,
)
from bench.worker.kernels.users_builds import USERS_BUILDS
from bench.worker.process.channel import Channel
from bench.worker.process.error_messages import describe

# In a library's symbols: of GCC's, LLVM's and MSVC's OpenMP, and of torch's own pool of threads.
_STARTS_THREADS = b"GOMP_parallel", b"__kmpc_fork_call", b"_vcomp_fork", b"invoke_parallel"
_IN_PARALLEL_FOR = b"ParallelGuard"  # which at::parallel_for and at::parallel_reduce use either way
_OPENMP_PRAGMA = re.compile(rb"^\s*#\s*pragma\s+omp\s+parallel", re.MULTILINE)


def load_extensions(builds: BuildCache, channel: Channel, code: Code, threads: int = 1) -> list[str]:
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
        libraries[code.sources[0]] = _built(builds, code)
        channel.step("loading its code")
        _load(libraries[code.sources[0]], code.sources[0])
    sources = [resolve_path(code.root, name) for name in code.sources]
    return [
        f"{name} was built without OpenMP, so its parallel loops run on one thread, not on {threads}"
        for name, path in libraries.items()
        if threads > 1 and _is_serial(path, sources if name in code.sources else ())
    ]


def _built(builds: BuildCache, code: Code) -> Path:
    def beside_suite(names: tuple[str, ...]) -> list[str]:
        return [os.path.normpath(resolve_path(code.root, each)) for each in names]

    flags, gpus = _toolchain(code)
    include = [f"-I{folder}" for folder in beside_suite(code.include)]
    linking = with_absolute_paths(code.ldflags, code.root, linking=True)
    name = re.sub(r"\W", "_", f"{Path(code.sources[0]).stem}_ops")
    recipe = Recipe(name, beside_suite(code.sources), [*include, *flags.cxx, *flags.nvcc], [gpus, linking])

    def run_torch(work: Path) -> None:
        from torch.utils import cpp_extension

        with USERS_BUILDS.left_to_torch():
            cpp_extension.load(
                name,
                list(recipe.sources),
                extra_cflags=quoted(flags.cxx),
                extra_cuda_cflags=quoted(flags.nvcc),
                extra_ldflags=quoted(linking),
                extra_include_paths=beside_suite(code.include),
                build_directory=str(work),
                is_python_module=False,
            )

    try:
        return replace(builds, root=code.root).library(recipe, run_torch)
    except BuildError as error:
        raise CaseFailure("error", f"cannot build {', '.join(code.sources)}: {error}") from error


def _compile_shader(path: Path, name: str) -> None:
    """Only for its errors: the user's own Python compiles the shader again, and launches it."""
    try:
        torch.mps.compile_shader(path.read_text("utf-8"))
    except (SyntaxError, RuntimeError) as error:
        raise CaseFailure("error", f"cannot build {name}: {describe(error)}") from error


def _toolchain(code: Code) -> tuple[Flags, list[object]]:
    """The flags, with the GPUs' architectures among them, and what else decides the code for a GPU."""
    cuda = has_cuda(code.sources)
    flags = compiler_flags(with_absolute_paths(code.cflags, code.root), cuda)
    if cxx_version() is None:
        if sys.platform == "win32":
            raise CaseFailure("error", "no C++ compiler 'cl'; run bench in Visual Studio's developer prompt")
        raise CaseFailure(
            "error", f"no C++ compiler {os.environ.get('CXX', 'c++')!r}; install one, or set CXX"
        )
    gpus = gpu_toolchain() if cuda else []
    if cuda and not torch.version.hip:
        from torch.utils import cpp_extension

        if not (
            torch.cuda.is_available() or os.environ.get("TORCH_CUDA_ARCH_LIST") or names_a_gpu(flags.nvcc)
        ):
            raise CaseFailure("error", "there is no GPU to compile for; name one in TORCH_CUDA_ARCH_LIST")
        if gpus[0] is None:
            raise CaseFailure("error", "no nvcc; install the CUDA toolkit, or set CUDA_HOME")
        # torch leaves these out if any flag contains "arch", as -march=native or a folder "research" does.
        flags.nvcc.extend([] if names_a_gpu(flags.nvcc) else cpp_extension._get_cuda_arch_flags())
    return flags, gpus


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
