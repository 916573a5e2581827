"""The user's own calls of `load_inline` and `load`, really compiled."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import closing

import pytest

from bench.runner.processes.worker import Launch, Worker

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the compiler is a script that reads /proc")

# It needs no header of torch's, so it compiles at once.
BUILD = """
import ctypes, functools, os, torch
from torch.utils.cpp_extension import load, load_inline
HERE = os.path.dirname(__file__)
@functools.cache
def factor(value, **options):
    source = f'extern "C" int factor() {{ return {value}; }}'
    path = load_inline("same_name", source, no_implicit_headers=True, is_python_module=False, **options)
    return ctypes.CDLL(path).factor()
def reference(x): return x * 2
"""


def compiler(folder, commands):
    """An environment whose compiler runs these commands before it compiles a file."""
    script = f'#!/bin/sh\ncase "$*" in *" -c "*) {commands};; esac\nexec {shutil.which("c++")} "$@"\n'
    (folder / "bin").mkdir()
    (folder / "bin" / "c++").write_text(script)
    (folder / "bin" / "c++").chmod(0o755)
    return {**os.environ, "PATH": f"{folder}/bin:{os.environ['PATH']}"}


@pytest.mark.parametrize("options", ["", "build_directory=HERE"])
def test_two_commands_at_once_each_run_their_own_kernels_and_build_each_once(tmp_path, options):
    env, values = compiler(tmp_path, f"echo >> {tmp_path}/built"), (2, 3)
    (tmp_path / "plain.py").write_text("def reference(x): return x * 2")
    for name, value in zip(("right", "wrong"), values, strict=True):
        text = f"{BUILD}N = factor('{value} /* {tmp_path} */', {options})\ndef kernel(x): return x * N"
        (tmp_path / f"{name}.py").write_text(text)
    command = [sys.executable, "-m", "bench", "time", "--arg", "8x", "--reference", "plain.py:reference"]
    orders = ("right.py:kernel", "wrong.py:kernel"), ("wrong.py:kernel", "right.py:kernel")
    started = [
        subprocess.Popen([*command, *calls, "--json"], cwd=tmp_path, env=env, stdout=subprocess.PIPE)
        for calls in orders
    ]
    statuses = [[r["status"] for r in json.loads(each.communicate()[0])["results"]] for each in started]
    assert statuses == [["ok", "wrong"], ["wrong", "ok"]]
    assert (tmp_path / "built").read_text() == "\n\n"


def test_a_build_has_every_core_and_is_no_part_of_the_time_limit(measure, workspace, tmp_path):
    env = compiler(tmp_path, f"nproc > {tmp_path}/cores; sleep 5")
    code = {"call": "kernels.py:kernel", "reference": "kernels.py:reference", "timeout": 4}
    kernels = f"{BUILD}def kernel(x): return x * factor('1 + 1')"
    (tmp_path / "sitecustomize.py").write_text("import torch.utils.cpp_extension")  # so that no step is slow
    with closing(Worker(Launch(env={"PATH": env["PATH"], "PYTHONPATH": str(tmp_path)}), workspace)) as worker:
        (result,) = measure(
            [{"name": "b", "op": "custom", "args": [{"shape": 8}], **code}], kernels, on=worker
        )
    assert result.status == "ok", result.reason
    assert int((tmp_path / "cores").read_text()) == len(os.sched_getaffinity(0))


def test_a_killed_build_does_not_block_the_next(bench, tmp_path):
    env = compiler(tmp_path, f"[ -e {tmp_path}/began ] || {{ touch {tmp_path}/began; sleep 600; }}")
    (tmp_path / "k.py").write_text(f"{BUILD}N = factor(2, build_directory=HERE)\ndef kernel(x): return x * N")
    words = "time", "k.py:kernel", "--arg", "8x"
    with subprocess.Popen([sys.executable, "-m", "bench", *words], cwd=tmp_path, env=env) as first:
        while not (tmp_path / "began").exists():
            assert first.poll() is None
            time.sleep(0.05)
        first.send_signal(signal.SIGKILL)
    assert (tmp_path / "lock").exists()
    assert bench(*words, env=env, timeout=300).returncode == 0


def test_load_sees_an_edited_header_and_an_error_has_the_compilers_words(custom, tmp_path):
    (tmp_path / "op.cpp").write_text('#include "n.h"\nextern "C" int factor() { return N; }')
    kernels = f"""{BUILD}path = load("op", f"{{HERE}}/op.cpp", is_python_module=False)
def kernel(x): return x * ctypes.CDLL(path).factor()"""
    results = []
    for value in (2, 3, "undeclared"):
        (tmp_path / "n.h").write_text(f"#define N {value}")
        results.append(custom(kernels))
    assert [each.status for each in results] == ["ok", "wrong", "error"]
    assert [each.path for each in results[0].evidence.loaded if each.is_users] == [
        "kernels.py",
        "n.h",
        "op.cpp",
    ]
    assert "undeclared" in results[2].reason


def test_two_builds_of_one_name_in_one_process_stay_apart(custom):
    assert custom(f"{BUILD}def kernel(x): return x * (factor(5) - factor(3))").status == "ok"


def test_bench_time_builds_apart_from_torchs_folder_and_loads_nothing_twice(tmp_path):
    (tmp_path / "torchs" / "same_name").mkdir(parents=True)
    (tmp_path / "torchs" / "same_name" / "lock").touch()
    (tmp_path / "script.py").write_text(f"""{BUILD}
import bench
run = bench.time([lambda x: x * factor(2), lambda x: x * factor(3)], torch.randn(8), reference=reference)
assert [each.status for each in run.results] == ["ok", "wrong"], run
factor.cache_clear()
assert (factor(2), factor(3), len(torch.ops.loaded_libraries)) == (2, 3, 2)
""")
    env = {**os.environ, "TORCH_EXTENSIONS_DIR": str(tmp_path / "torchs")}
    subprocess.run([sys.executable, tmp_path / "script.py"], env=env, check=True, timeout=300)


def test_the_time_command_takes_a_timeout(bench, tmp_path):
    (tmp_path / "k.py").write_text("def hangs(x):\n    while True: pass")
    done = bench(
        "time", "k.py:hangs", "--arg", "8x", "--reference", "torch.neg", "--timeout", "0.5", "--json"
    )
    assert "did not end within 0.5 s" in json.loads(done.stdout)["results"][0]["reason"]
