"""The kinds of program: a built-in op, any callable, a whole model, or a problem."""

import sys
from collections.abc import Callable
from pathlib import Path

from bench.catalog.op import Workload
from bench.records import Case
from bench.worker.inputs.disk_cache import Cache
from bench.worker.kernels.program import Program
from bench.worker.kernels.programs.builtin import BuiltInOp
from bench.worker.kernels.programs.custom import CustomOp
from bench.worker.kernels.programs.model import Model
from bench.worker.kernels.programs.problem import Problem
from bench.worker.variations.second_derivative import SecondDerivative

_MODELS = {"model": Model, "problem": Problem}


def program_for(
    case: Case,
    workload: Workload,
    step: Callable[..., None],
    second_order: bool = False,
    cache: Cache | None = None,
    free_bytes: int = sys.maxsize,
    data: Path = Path(),
) -> Program:
    program: Program
    if case.op in _MODELS:
        program = _MODELS[case.op](case, workload, step, cache or Cache(None), free_bytes, data)
    else:
        program = CustomOp(case, workload, step) if case.op == "custom" else BuiltInOp(case, workload)
    return SecondDerivative(case, workload, program) if second_order else program
