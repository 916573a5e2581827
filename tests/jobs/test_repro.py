"""The scripts of `bench repro`, really run, away from their suite and with bench out of reach."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest

import bench
from bench.commands.timing.repro import repro
from bench.errors import BenchError
from bench.store.reader import open_store
from tests.report.stores import store

SUITE = """
imports: [beside]
benchmarks:
  - {name: conv, op: conv_bn_relu, params: {input: 1x4x8x8, out_channels: 4, kernel_size: 3},
     backend: mkldnn, mode: reload}
  - {name: native, op: conv2d, params: {input: 16x4x8x8, out_channels: 4, kernel_size: 3},
     backend: native, mode: save_load}
  - {name: file, op: spmm, params: {input: {file: m.mtx}, columns: 3}, backend: csr, pass: backward}
  - {name: "wrong\\nimport this", op: custom, call: "lib/k.py:wrong", reference: torch.exp,
     args: &x [{shape: 50}]}
  - {name: remembers, op: custom, call: "lib/k.py:remembers", reference: torch.exp, args: *x}
  - {name: crashes, op: custom, call: "lib/k.py:crashes", args: *x}
"""
KERNELS = """
import os, beside
seen = {}
def wrong(x): return x.exp() + beside.ERROR
def remembers(x): return seen.setdefault(x.data_ptr(), x.exp())
def crashes(x): os.abort()
"""
NO_BENCH = "import runpy, sys; sys.modules['bench'] = None; runpy.run_path(sys.argv[1], run_name='__main__')"


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("suite")
    (folder / "lib").mkdir()
    matrix = "%%MatrixMarket matrix coordinate real general\n2 2 2\n1 1 2\n2 1 -3\n"
    for name, text in {
        "s.yaml": SUITE,
        "lib/k.py": KERNELS,
        "beside.py": "ERROR = 0.5",
        "m.mtx": matrix,
    }.items():
        (folder / name).write_text(text)
    run = bench.run(folder / "s.yaml", results=folder / "results", rounds=1, visit_ms=1)
    return folder, {result.case.name.split()[0]: result.case.id for result in run.results}


@pytest.mark.parametrize(
    ("name", "status", "says"),
    [
        ("conv", 0, "right in "),
        ("native", 0, "right in "),
        ("file", 0, "right in "),
        ("wrong", 1, "WRONG at the first call: output[0] is "),
        ("remembers", 1, "WRONG on new values in the same buffers"),
        ("crashes", -6, ""),
    ],
)
def test_the_script_shows_the_fault_or_times_the_call(stored, tmp_path, name, status, says):
    folder, ids = stored
    script, _ = repro(ids[name][:8], tmp_path / "out", folder / "results", None, None)
    assert str(folder) not in script.read_text()
    # It has a line besides for each variable that this machine sets.
    assert sum("os.environ" not in line for line in script.read_text().splitlines()) < 100
    moved = shutil.move(script.parent, tmp_path / "elsewhere")
    command = [sys.executable, "-c", NO_BENCH, os.fspath(moved / script.name)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stderr
    assert says in done.stdout + done.stderr
    assert "Zen" not in done.stdout


def test_after_a_comparison_of_folders_the_heads_code_meets_the_bases_reference(stored, tmp_path):
    """The head changed its kernel and its reference alike."""
    run = open_store(stored[0] / "results").find().read()
    [wrong] = [each for each in run.results if each.case.name.startswith("wrong")]
    base = shutil.copytree(stored[0], tmp_path / "base")
    (base / "beside.py").write_text("ERROR = 0")
    code = replace(wrong.case.code, reference=wrong.case.code.call, judged_by=str(base))
    store(tmp_path / "results", [replace(wrong, case=replace(wrong.case, code=code))])
    script, notes = repro(wrong.case.id, tmp_path / "out", tmp_path / "results")
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, check=False)
    assert (notes, done.returncode, "WRONG" in done.stdout + done.stderr) == ([], 1, True)
    shutil.rmtree(base)
    script, [note] = repro(wrong.case.id, tmp_path / "again", tmp_path / "results")
    assert ("has the head's" in note, script.with_name("expected.pt").exists()) == (True, True)


def test_an_unknown_case_or_a_folder_in_use_is_refused(stored, tmp_path):
    folder, ids = stored
    with pytest.raises(BenchError, match="no case 'nothing'"):
        repro("nothing", tmp_path / "out", folder / "results", None, None)
    with pytest.raises(BenchError, match="not an empty folder"):
        repro(ids["conv"], folder, folder / "results", None, None)
