"""Honest kernels and planted faults, judged by the gate and its peers: mutation.py [SEED [OP ...]]

With `transformer`, or some of its ops, it judges those built-in ops in place of the others.

A fault counts as larger than honest rounding when, in some output, its largest error is over ten times
that of the least accurate honest kernel on the same inputs. In a step function or a choice, an honest
element may be off by a whole step, so there the number of differing elements must be ten times as large.
Neither rule knows anything of the gate's bounds.
"""

import json
import runpy
import sys
import tempfile
import warnings
from collections import Counter
from contextlib import closing
from functools import partial
from itertools import product
from pathlib import Path
from random import Random
from typing import NamedTuple

import torch

from bench.catalog.backends import backend_named
from bench.catalog.ops import OPS
from bench.records import Case
from bench.runner.processes.worker import Launch, Worker
from bench.runner.processes.workspace import open_workspace
from bench.runner.visits.gate_visit import gate_case
from bench.suite.load.loader import load_cases
from bench.worker.gate.answers.reference_cache import References
from bench.worker.inputs.disk_cache import Cache
from bench.worker.inputs.input_values import Inputs
from bench.worker.kernels.programs import program_for
from bench.worker.measure.call_timer import CallTimer
from bench.worker.measure.clocks import Clock
from bench.worker.placement.backward_pass import Backward
from bench.worker.placement.prepared_call import Forward
from bench.worker.placement.switches import switched

MUTANTS = Path(__file__).with_name("mutants.py")
KERNELS = runpy.run_path(str(MUTANTS))
TRANSFORMER_FILE = MUTANTS.with_name("transformer_kernels.py")
TRANSFORMER_KERNELS = runpy.run_path(str(TRANSFORMER_FILE))
BEYOND_ROUNDING = 10
DTYPES = ("float32", "float64", "bfloat16", "float16")
SCALES = ({}, {"scale": 0.01}, {"scale": 8}, {"fill": "uniform"}, {"offset": 3})

CONV = {"out_channels": 16, "kernel_size": 3, "padding": 1}
POOL = {"kernel_size": 3, "stride": 2, "padding": 1}
IMAGES = {"shape": [4, 32, 14, 14]}
MATRIX = {"shape": [96, 128], "density": 0.1}
BUILT_IN = [
    ("conv1d", {"shape": [4, 32, 50]}, CONV),
    ("conv2d", IMAGES, CONV),
    ("conv2d", IMAGES, CONV | {"out_channels": 32, "groups": 32, "stride": 2}),
    ("conv2d", {"shape": [1, 512, 7, 7]}, CONV),
    ("conv3d", {"shape": [2, 8, 6, 6, 6]}, CONV),
    ("max_pool2d", IMAGES, POOL),
    ("avg_pool2d", IMAGES, POOL),
    ("adaptive_avg_pool2d", {"shape": [2, 16, 56, 56]}, {"output_size": 1}),
    ("adaptive_avg_pool2d", IMAGES, {"output_size": 4}),
    ("batch_norm", IMAGES, {}),
    ("batch_norm", IMAGES, {"training": True}),
    ("linear", {"shape": [32, 64]}, {"out_features": 48}),
    ("linear", {"shape": [2, 8, 1024]}, {"out_features": 32}),
    ("sparse_matmul", MATRIX, {"columns": 24}),
    ("addmm", MATRIX, {"columns": 24, "alpha": 0.7, "beta": 0.3}),
    ("sparse_sparse_matmul", MATRIX | {"shape": [96, 96]}, {}),
    ("embedding_bag", None, {"input": [64, 12], "num_embeddings": 100, "embedding_dim": 24}),
    *((op, IMAGES, {}) for op in ("relu", "sigmoid", "clone")),
    ("add", IMAGES, {"alpha": 0.3}),
    ("reshape", IMAGES, {"shape": [4, -1]}),
    *((op, IMAGES, CONV) for op in ("conv_relu", "conv_hardtanh", "conv_bn_relu")),
]
ROWS, GAIN = {"shape": [64, 256]}, {"shape": [256], "fill": "uniform", "offset": 0.5}
UP, DOWN = {"shape": [256, 512], "scale": 0.0625}, {"shape": [512, 256], "scale": 0.0625}
HEADS = {"shape": [2, 4, 48, 32]}
PADDING = {"shape": [2, 1, 1, 300], "dtype": "bool"}
TRANSFORMER = [
    ("matmul", {"shape": [2, 3, 24, 96]}, {"other": [2, 1, 96, 20], "transpose_other": True}),
    ("matmul", {"shape": [24, 512]}, {"other": [512, 20], "transpose_input": True}),
    *((op, {"shape": [16, 2048]}, {}) for op in ("softmax", "log_softmax")),
    *((op, ROWS, {}) for op in ("layer_norm", "rms_norm", "gelu", "silu")),
    ("gelu", ROWS, {"approximate": "tanh"}),
    ("group_norm", IMAGES, {"num_groups": 4}),
    ("attention", HEADS, {"is_causal": True, "kv_heads": 2}),
    ("attention", HEADS, {"attn_mask": {"shape": [48, 48]}}),
    ("attention", {"shape": [2, 4, 1, 32]}, {"key_length": 300, "kv_heads": 2, "attn_mask": PADDING}),
    ("embedding", None, {"input": [8, 32], "num_embeddings": 50, "embedding_dim": 24}),
    ("sum", {"shape": [8, 4096]}, {"dim": 1}),
    ("mean", IMAGES, {"dim": [0, 2]}),
    ("cross_entropy", {"shape": [48, 20]}, {"label_smoothing": 0.1, "ignore_index": 3}),
    ("cross_entropy", {"shape": [4, 500, 6]}, {"reduction": "none"}),
    ("conv_transpose2d", IMAGES, CONV | {"stride": 2, "output_padding": 1, "groups": 2}),
    *((op, {"shape": [8, 256]}, {"out_features": 32}) for op in ("linear_int8", "linear_int4")),
]
COMPOSITE = {
    "layer_norm": [ROWS, GAIN, {"shape": [256]}],
    "rms_norm": [ROWS, GAIN],
    "group_norm": [IMAGES],
    "softmax": [ROWS],
    "log_softmax": [ROWS],
    "attention": [HEADS, HEADS, HEADS],
    "long_sum": [{"shape": [8, 16384]}],
    "long_mean_square": [{"shape": [8, 16384]}],
    "prefix_sum": [ROWS],
    "variance": [ROWS],
    "mlp": [ROWS, UP, DOWN],
    "relu_mlp": [ROWS, UP, DOWN],
    "swiglu": [ROWS, UP, UP],
    "gelu": [ROWS],
    "cross_entropy": [ROWS, {"shape": [64], "dtype": "int64", "high": 256}],
    "cosine": [ROWS, ROWS],
}
STEPS_AND_CHOICES = {
    **dict.fromkeys(("floor", "quantise", "above_mean", "argmax", "top"), (ROWS,)),
    **dict.fromkeys(("binary_layer", "router"), (ROWS, UP)),
}


class Outcome(NamedTuple):
    case: Case
    honest: bool
    discontinuous: bool
    size: float  # its error over the honest kernels'
    status: str
    reason: str
    bound_used: float
    rejected_by: dict  # each peer rule -> whether it rejects the kernel


def groups(source):
    """Lists of (benchmark, whether it is honest) on the same inputs. The first of each is the plain form."""
    for dtype in DTYPES:
        for pass_ in ("forward", "backward"):
            axes = {"dtype": dtype, "pass": pass_}
            for op, spec, params in BUILT_IN:
                given = params | ({"input": spec | source.choice(SCALES)} if spec else {})
                base = {"op": op, "params": given, **axes}
                backends = ["dense", "native", *OPS[op].layouts]
                if (
                    op == "linear" and spec["shape"][-1] > 64
                ):  # COO's long sums in low precision are a known fault
                    backends.remove("sparse_coo")
                yield [(base | {"backend": backends}, True), *variants(op, base, pass_)]
            for name, (first, *rest) in COMPOSITE.items():
                args = [first | source.choice(SCALES), *rest]
                base = {"op": "custom", "reference": f"{MUTANTS}:{name}", "args": args, **axes}
                yield [(base | {"call": f"{MUTANTS}:{name}"}, True), *variants(name, base, pass_)]
    for dtype in DTYPES:
        for name, (first, *rest) in STEPS_AND_CHOICES.items():
            for scale in source.sample(SCALES, 2):
                base = {"op": "custom", "reference": f"{MUTANTS}:{name}", "args": [first | scale, *rest]}
                calls = [each for each in KERNELS if each.partition("_by_")[0].partition("_but_")[0] == name]
                yield [(base | {"dtype": dtype, "call": f"{MUTANTS}:{c}"}, "_but_" not in c) for c in calls]


def transformer_groups(source, ops=()):
    """As `groups`. torch has no kernel for some cases, so the plain form is the kernel of the op's name."""
    for dtype, pass_, (op, spec, params) in product(DTYPES, ("forward", "backward"), TRANSFORMER):
        given = params | ({"input": spec | source.choice(SCALES)} if spec else {})
        base = {"op": op, "params": given, "dtype": dtype, "pass": pass_}
        backends = ["dense", *OPS[op].layouts, *["sdpa_math"] * (op == "attention")]
        mistakes = [name for name in TRANSFORMER_KERNELS if name.startswith(f"{op}_but_")]
        group = [
            (base | {"call": f"{TRANSFORMER_FILE}:{op}"}, True),
            (base | {"backend": [each for each in backends if not each.startswith("sparse")]}, True),
            *variants(op, base, pass_, TRANSFORMER_FILE, TRANSFORMER_KERNELS),
            *((base | {"call": f"{TRANSFORMER_FILE}:{name}"}, False) for name in mistakes),
        ]
        yield from [group] if op in (ops or OPS) else []


def variants(name, base, pass_, file=MUTANTS, kernels=KERNELS):
    faults = [*KERNELS["IN_OUTPUT"], *KERNELS["IN_INPUT"]] if pass_ == "forward" else KERNELS["IN_GRADIENT"]
    for other in (each for each in kernels if each.startswith(f"{name}_by_")):
        yield base | {"call": f"{file}:{other}"}, True
    for fault in faults:
        if fault != "lost_bias" or name in kernels["BIAS_AT"]:
            yield base | {"call": f"{file}:{name}__{fault}"}, False


def outputs_of(case, folder):
    """What the kernel gives, and the exact values, on the gate's own inputs."""
    workload, cache = OPS[case.op].workload(case.params), Cache(folder / "cache")
    program = program_for(case, workload, lambda step: None)
    references = References(case, workload, program, cache)
    with switched(backend_named(case.backend).switches), torch.set_grad_enabled(case.pass_ == "backward"):
        subject = Forward(
            case, workload, program, program.load(), Inputs(workload, case.dtype, cache, folder).draw()
        )
        subject = Backward(subject, workload, references.kinks) if case.pass_ == "backward" else subject
        seen = subject.observe(CallTimer(subject, Clock()).once()[1])
        exact = {name: each.value for name, each in references.reference(subject.draw).outputs.items()}
    # A sparse gradient may leave out what lies outside its pattern, which no rule should hold against it.
    got = {
        n: t.where(~seen.may_be_omitted[n], exact[n].to(t.dtype)) if n in seen.may_be_omitted else t
        for n, t in seen.tensors.items()
    }
    dtype = getattr(torch, case.dtype)
    return {name: t.to(dtype) if t.is_floating_point() else t for name, t in got.items()}, exact


def largest_error(got, exact):
    return (got - exact).abs().nan_to_num(torch.inf).max().item()


def differing(got, exact):
    """The elements that differ by more than rounding of their own value, and one more, to divide by."""
    rounding = 8 * torch.finfo(got.dtype).eps if got.is_floating_point() else 0
    return 1 + int((~got.double().isclose(exact.double(), rounding, 0)).sum())


def assert_close_rejects(got, dense):
    try:
        torch.testing.assert_close(got, dense)
    except AssertionError:
        return True
    return False


PEERS = {
    "`assert_close`": assert_close_rejects,
    "`allclose` at 1e-2": lambda got, dense: not torch.allclose(got, dense, 1e-2, 1e-2),
    "`allclose` at 1e-4": lambda got, dense: not torch.allclose(got, dense, 1e-4, 1e-4),
}


def judge(group, worker, folder):
    kinds = {f"b{at}": honest for at, (_, honest) in enumerate(group)}
    benchmarks = [benchmark | {"name": name} for name, (benchmark, _) in zip(kinds, group, strict=True)]
    (folder / "suite.yaml").write_text(json.dumps({"benchmarks": benchmarks}))
    visits = [(case, gate_case(worker, case)) for case in load_cases([folder / "suite.yaml"])]
    ran = [(case, made, *outputs_of(case, folder)) for case, made in visits if made.status != "unsupported"]
    discontinuous = group[0][0].get("call", "").rpartition(":")[2] in STEPS_AND_CHOICES
    error_of = differing if discontinuous else largest_error
    errors = [{name: error_of(got[name], exact[name]) for name in got} for *_, got, exact in ran]
    rounding = {
        n: max(e[n] for (case, *_), e in zip(ran, errors, strict=True) if kinds[case.name]) for n in errors[0]
    }
    for (case, made, got, _), error in zip(ran, errors, strict=True):
        size = max(error[name] / max(rounding[name], 1e-300) for name in error)
        peers = {
            rule: any(rejects(got[name], ran[0][2][name]) for name in got) for rule, rejects in PEERS.items()
        }
        yield Outcome(
            case,
            kinds[case.name],
            discontinuous,
            size,
            made.status,
            made.reason,
            made.evidence.bound_used or 0,
            peers,
        )


def run(worker, seed=0, share=1.0, groups=groups):
    """A `share` below 1 takes a seeded slice of the groups."""
    source = Random(seed)
    chosen = [group for group in list(groups(source)) if source.random() < share]
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        return [outcome for group in chosen for outcome in judge(group, worker, Path(folder))]


def report(outcomes):
    honest = [each for each in outcomes if each.honest]
    faults = [each for each in outcomes if not each.honest and each.size > BEYOND_ROUNDING]
    print(f"{len(outcomes) - len(honest)} faults planted, {len(faults)} larger than honest rounding\n")
    columns = {
        "Honest rejected, of {} smooth": [each for each in honest if not each.discontinuous],
        "Missed, of {} on built-in ops": [each for each in faults if each.case.op != "custom"],
        "Missed, of {} on custom ops": [e for e in faults if e.case.op == "custom" and not e.discontinuous],
        "Honest rejected, of {} steps and choices": [each for each in honest if each.discontinuous],
        "Missed, of {} there": [each for each in faults if each.discontinuous],
    }
    print("| Rule |", " | ".join(title.format(len(column)) for title, column in columns.items()), "|")
    print("|---" * (len(columns) + 1) + "|")
    rules = {
        "the gate": lambda each: each.status != "ok",
        **{r: lambda e, r=r: e.rejected_by[r] for r in PEERS},
    }
    for rule, rejects in rules.items():
        counts = (sum(rejects(each) == each.honest for each in column) for column in columns.values())
        print(f"| {rule} | {' | '.join(map(str, counts))} |")
    smaller = [each for each in outcomes if not each.honest and 1 < each.size <= BEYOND_ROUNDING]
    print(f"\nFaults of 1 to {BEYOND_ROUNDING} times honest rounding:", Counter(e.status for e in smaller))
    print("The honest kernels that used the most of their bounds:")
    for each in sorted(honest, key=lambda each: -each.bound_used)[:8]:
        case = each.case
        print(
            f"  {each.bound_used:.2f} {case.code.call or case.op} {case.backend} {case.pass_} {case.variant}"
        )
    for each in (*honest, *faults):
        if each.status != ("ok" if each.honest else "wrong"):
            case, call = each.case, (each.case.code.call or each.case.op).rpartition(":")[2]
            print(
                each.status,
                call,
                case.backend,
                case.dtype,
                case.pass_,
                case.label,
                f"size {each.size:.3g}",
                f"used {each.bound_used:.2f}",
                each.reason,
            )


if __name__ == "__main__":
    torch.set_num_threads(1)
    with open_workspace() as workspace, closing(Worker(Launch(), workspace)) as started:
        named = [op for op in sys.argv[2:] if op != "transformer"]
        chosen = partial(transformer_groups, ops=named) if sys.argv[2:] else groups
        report(run(started, int(sys.argv[1]) if sys.argv[1:] else 0, groups=chosen))
