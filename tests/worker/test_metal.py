"""torch's real mobile rewrite, on the stand-in."""

import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import torch

from bench.records import Code
from bench.runner.visits.gate_visit import gate_case
from bench.suite.load.loader import load_cases
from tests.conftest import timed

WRONG_LIMIT = """
import torch
fuse = torch._C._jit_pass_metal_fuse_clamp_w_prepacked_conv
def fuse_wrongly(module):
    for node in module._get_method("forward").graph.findAllNodes("prim::Constant"):
        if isinstance(node.output().toIValue(), float) and node.output().toIValue() == 6:
            node.f_("value", 5.0)
    fuse(module)
torch._C._jit_pass_metal_fuse_clamp_w_prepacked_conv = fuse_wrongly
"""
IDLE = "import torch\ntorch._C._jit_pass_metal_{} = lambda module: None"


def test_the_metal_suite_is_checked_on_the_stand_in_and_never_timed(worker):
    for case in load_cases(["metal"], "metal_prepack"):
        (made,) = timed([case], worker)
        assert (made.status, made.time_ns) == ("ok", None), made.reason
        assert "stand-in" in made.evidence.notes[0]


def test_a_build_that_defines_the_ops_with_no_kernel_for_the_cpu_needs_no_compiler(worker, tmp_path):
    """As the macOS wheels do. Elsewhere the stand-in's library, loaded beforehand, makes such a build."""
    case = load_cases(["metal"], "linear and metal_prepack")[0]
    assert gate_case(worker, case).status == "ok"
    lines = ["import os, torch", "os.environ['CXX'] = 'absent'"]
    if not hasattr(torch.ops.metal_prepack, "conv2d_run"):
        built = next(Path(os.environ["XDG_CACHE_HOME"]).glob("**/metal_stand_in_ops.so"))
        lines.append(f"torch.ops.load_library({str(shutil.copy(built, tmp_path / 'wheel.so'))!r})")
    (tmp_path / "wheel.py").write_text("\n".join(lines))
    made = gate_case(worker, replace(case, code=Code(str(tmp_path), imports=("wheel.py",))))
    assert (made.reason, "stand-in" in made.evidence.notes[0]) == (None, True)


def test_mps_is_unsupported_exactly_where_torch_lacks_it(worker):
    made = gate_case(worker, load_cases(["metal"], "backend=metal")[0])
    assert made.status == ("ok" if torch.backends.mps.is_available() else "unsupported")


@pytest.mark.parametrize(
    ("patch", "reason"),
    [
        (WRONG_LIMIT, "after fusing the clamps, output["),
        (IDLE.format("insert_prepacked_ops"), "after inserting the prepack ops, the graph has 1 conv2d"),
        (IDLE.format("fuse_clamp_w_prepacked_conv"), "after fusing the clamps, the graph has"),
        (IDLE.format("fold_prepacking_ops"), "after folding the prepack ops, the graph has"),
    ],
)
def test_a_pass_that_goes_wrong_or_does_not_fire_is_caught_at_its_stage(worker, tmp_path, patch, reason):
    params = {"input": {"shape": [1, 4, 9, 9], "scale": 8}, "out_channels": 4, "kernel_size": 3}
    params |= {"min_val": 0, "max_val": 6}
    benchmark = {"name": "b", "op": "conv_hardtanh", "params": params, "backend": "metal_prepack"}
    (tmp_path / "patch.py").write_text(patch)
    (tmp_path / "s.yaml").write_text(json.dumps({"imports": ["patch.py"], "benchmarks": [benchmark]}))
    made = gate_case(worker, load_cases([tmp_path / "s.yaml"])[0])
    assert made.status == "wrong"
    assert made.reason.startswith(reason)
