"""Code that an edit has only moved, in libraries from a real compiler."""

import platform
import subprocess
import sys
from dataclasses import replace

import pytest

from bench.plans.gating import gate_with_variations
from bench.profiles.differences import ProfiledSide
from bench.profiles.moved_code import CACHE_LINE, has_only_moved
from bench.profiles.samples import Recording, Samples
from bench.runner.visits.profile_visit import profile_sides
from bench.runner.visits.visit import Side
from bench.suite.load.loader import load_cases
from bench.worker.measure.call_profiler import python_digest

pytestmark = pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64"), reason="it reads x86 code"
)
SOURCE = """
float expf(float);
static float scale = 3;
%(before)s
__attribute__((noinline)) float helper(float x) { return expf(x) %(in_helper)s 1.5f; }
__attribute__((noinline)) void hot(float* x, int n) {
  for (int i = 0; i < n; i += %(step)s) x[i] = helper(x[i]) * scale;
}
void caller(float* x) { scale += 1; hot(x, %(size)s); }
int unrelated(int x) { return x * %(factor)s; }
"""
USUAL = {"before": "", "in_helper": "+", "step": 1, "size": 1000, "factor": 77}
MOVED = {"before": "float added(float x) { return x * 2.5f; }"}


def side(folder, time_ns, **edits):
    """All of whose samples lie in `hot`. Also gives that function's address."""
    folder.mkdir()
    command = ["cc", "-O2", "-fno-toplevel-reorder", "-shared", "-fPIC", "-xc", "-", "-o", folder / "ops.so"]
    subprocess.run(command, input=SOURCE % (USUAL | edits), text=True, check=True)
    symbols = subprocess.check_output(["nm", folder / "ops.so"], text=True).splitlines()
    address = next(int(line.split()[0], 16) for line in symbols if line.endswith(" hot"))
    samples = Samples(1, 1000, [(address, 1000)], [(0, 2**20, 0, str(folder / "ops.so"))], {"malloc": 0})
    return ProfiledSide(Recording(1, 1000, [], {}, 1, 0, 0, 0, samples=samples), time_ns), address


@pytest.mark.parametrize(
    ("edits", "is_excused"),
    [
        (MOVED, True),
        (MOVED | {"factor": 78}, True),
        ({"factor": 78}, False),  # it has not moved, so the cause is another
        (MOVED | {"step": 2}, False),
        (MOVED | {"size": 1200}, False),
        (MOVED | {"in_helper": "/"}, False),
    ],
)
def test_only_code_that_is_the_same_with_its_callers_and_callees_is_excused(tmp_path, edits, is_excused):
    (base, before), (head, after) = side(tmp_path / "a", 1000), side(tmp_path / "b", 1200, **edits)
    assert bool((after - before) % CACHE_LINE) == ("before" in edits)
    assert has_only_moved(base, head, 1.2) == has_only_moved(head, base, 1 / 1.2) == is_excused
    assert has_only_moved(base, replace(head, time_ns=1000), 1.2) == is_excused  # as another process may be
    assert not has_only_moved(base, head, 2)
    for other in {"operators": 2}, {"python_digest": "other"}:
        assert not has_only_moved(base, replace(head, recording=replace(head.recording, **other)), 1.2)


@pytest.mark.parametrize(
    ("old", "new", "is_alike"),
    [
        ("BLOCK = 64", "# a comment\ndef unused(): pass\nBLOCK = 64", True),
        ("BLOCK = 64", "BLOCK = 8", False),
        ("rounds=2", "rounds=3", False),
        ("+ 1", "+ 2", False),
        ("max", "min", False),
        ("[0]", "[0, 0]", False),
    ],
)
def test_python_that_may_ask_for_other_work_has_another_digest(old, new, is_alike):
    source = "BLOCK = 64\nROWS = [0]\ndef kernel(rounds=2):\n for _ in ROWS: max(BLOCK, rounds + 1)"
    digests = set()
    for text in source, source.replace(old, new):
        exec(text, module := {})
        digests.add(python_digest(module["kernel"]))
    assert len(digests) == 2 - is_alike


def test_two_processes_that_run_the_same_python_have_one_digest(write_suite, worker):
    kernels = "def launch(address): pass\ndef kernel(x): return launch(x.data_ptr()) or x * 2"
    benchmark = {"name": "b", "op": "custom", "call": "kernels.py:kernel", "args": [{"shape": [8]}]}
    (case,) = load_cases([write_suite([benchmark], kernels)])
    first, second = profile_sides([Side(worker, case, gate_with_variations(worker, case))] * 2, 1e6)
    assert first.recording.python_digest == second.recording.python_digest != ""
