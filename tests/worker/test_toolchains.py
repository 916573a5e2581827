"""Other systems' compilers, as scripts below torch's own cpp_extension and a real ninja."""

import json
import sys

import pytest
import torch

from bench.runner.processes.crash_messages import explain_exit
from bench.worker.kernels import compiler_flags

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the scripts translate for GCC")

SOURCE = 'extern "C" double factor() { return FACTOR; }\n'
KERNELS = """
import ctypes
def kernel(x):
    factor = ctypes.CDLL(*torch.ops.loaded_libraries).factor
    factor.restype = ctypes.c_double
    return x * factor()
def reference(x): return x * 6
"""
# Each script keeps its arguments, and has GCC do the work.
PREAMBLE = f"""#!{sys.executable} -S
import json, pathlib, subprocess, sys
here, args = pathlib.Path(__file__), sys.argv[1:]
def gcc(*words):
    here.with_suffix(".json").write_text(json.dumps(args))
    sys.exit(subprocess.call(["c++", "-fPIC", *words]))
"""
MSVC = {
    "where": "print(here.with_name('cl'), end='\\r\\n')",
    "cl": """
if "-c" not in args:
    sys.exit(print("Microsoft (R) C/C++ Optimizing Compiler Version 19.44.35211", file=sys.stderr))
here.with_name("build.ninja").write_text(pathlib.Path("build.ninja").read_text())
output = next(word[3:] for word in args if word.startswith("/Fo"))
shared = [f"-{word[1:]}" for word in args if word[:2] in ("/D", "/I")]
gcc(*shared, "-c", args[args.index("-c") + 1], "-o", output)
""",
    "link.exe": "gcc('-shared', args[0], '-o', args[-1].removeprefix('/out:'))",
}
WINDOWS = """
import os, sys, sysconfig, types
from torch.utils import cpp_extension
os.environ |= {"PATH": f"{os.path.dirname(__file__)}/bin:{os.environ['PATH']}", "VSCMD_ARG_TGT_ARCH": "x64"}
vars(cpp_extension).update(IS_WINDOWS=True, IS_LINUX=False, LIB_EXT=".pyd", SHARED_FLAG="/DLL")
msvcrt = types.SimpleNamespace(LK_NBLCK=2, locking=lambda fd, mode, nbytes: None)
sys.modules |= {"fcntl": None, "msvcrt": msvcrt}
sysconfig.get_config_vars()
sys.platform = "win32"
"""
NVCC = """
if args == ["--version"]:
    sys.exit(print("Cuda compilation tools, release 13.0"))
gcc(*(word for word in args if word.startswith("-D")), "-x", "c++", *args[args.index("-c") :])
"""
TOOLKIT = """
import os
from torch.utils import cpp_extension
cpp_extension.CUDA_HOME, os.environ["TORCH_CUDA_ARCH_LIST"] = os.path.dirname(__file__), {!r}
"""


@pytest.fixture
def build(measure, tmp_path):
    def run(scripts, system, source, **keys):
        (tmp_path / "bin").mkdir(exist_ok=True)
        for name, text in scripts.items():
            (tmp_path / "bin" / name).write_text(PREAMBLE + text)
            (tmp_path / "bin" / name).chmod(0o755)
        (tmp_path / "system.py").write_text(system)
        code = {"call": "kernels.py:kernel", "reference": "kernels.py:reference", "sources": source}
        benchmark = {"name": "b", "op": "custom", "args": [{"shape": 8}], **code, **keys}
        text = f"  - {json.dumps(benchmark)}\nimports: [system.py]\n"
        (result,) = measure(text, KERNELS)
        assert result.status == "ok", result.reason
        return result

    return run


def test_sources_are_built_on_windows_and_their_missing_openmp_is_noted(build, tmp_path):
    (tmp_path / "my headers").mkdir()
    (tmp_path / "my headers" / "factor.h").write_text("#define FACTOR TWICE * 3\n")
    loop = "void f() {\n#pragma omp parallel for\nfor (int i = 0; i < 2; ++i);\n}\n"
    (tmp_path / "op.cpp").write_text(f'#include "factor.h"\n{SOURCE}{loop}')
    result = build(MSVC, WINDOWS, "op.cpp", cflags="/DTWICE=2 '/Imy headers'", threads=2)
    arguments = json.loads((tmp_path / "bin" / "cl.json").read_text())
    assert "/O2" in arguments and not {"-O3", "-fopenmp"} & set(arguments)
    assert "'" not in (tmp_path / "bin" / "build.ninja").read_text()  # which quotes nothing there
    assert result.evidence.notes == (
        "op.cpp was built without OpenMP, so its parallel loops run on one thread, not on 2",
    )


def test_cflags_reach_nvcc_and_each_architecture_has_a_library_of_its_own(build, tmp_path):
    (tmp_path / "op.cu").write_text(SOURCE)
    (tmp_path / "lib64").mkdir()
    for name in ("c10_cuda", "torch_cuda", "cudart"):
        (tmp_path / "lib64" / f"lib{name}.a").write_text("!<arch>\n")
    for capability in ("8.0", "9.0"):
        flags = "-DFACTOR=6 -march=native --use_fast_math -Xptxas -v"
        build({"nvcc": NVCC}, TOOLKIT.format(capability), "op.cu", cflags=flags)
        arguments = " ".join(json.loads((tmp_path / "bin" / "nvcc.json").read_text()))
        assert "-DFACTOR=6 -Xcompiler=-march=native --use_fast_math -Xptxas -v" in arguments
        assert f"code=sm_{capability.replace('.', '')}" in arguments


def test_nvccs_own_flags_are_kept_from_the_other_compiler():
    flags = compiler_flags.compiler_flags(["-arch", "sm_90", "-DN=1,2", "-O1", "-lineinfo"], cuda=True)
    assert flags.cxx[-2:] == ["-DN=1,2", "-O1"] and "sm_90" not in flags.cxx
    assert (flags.nvcc[0], flags.nvcc[-4:]) == ("-O1", ["-arch", "sm_90", "-DN=1\\,2", "-lineinfo"])


def test_on_macos_openmp_is_the_copy_in_torchs_wheel(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(torch, "__file__", str(tmp_path / "__init__.py"))
    assert compiler_flags.compiler_flags([], cuda=False).cxx == ["-O3"]
    for name in ("include/omp.h", "lib/libomp.dylib"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).touch()
    assert compiler_flags.compiler_flags([], cuda=False).cxx == ["-O3", "-Xpreprocessor", "-fopenmp"]


def test_a_crash_on_windows_is_named():
    report = 'Windows fatal exception: access violation\n\nCurrent thread 0x1:\n  File "k.py", line 7 in f'
    assert (
        explain_exit(3221225477, report)
        == "the process was ended by an access violation (0xC0000005) at k.py:7"
    )
