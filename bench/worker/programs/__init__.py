"""The kinds of program: a built-in op, or any callable."""

from collections.abc import Callable

from bench.catalog.op import Plan
from bench.records import Case
from bench.worker.program import Program
from bench.worker.programs.builtin import BuiltIn
from bench.worker.programs.custom import Custom


def program_for(case: Case, plan: Plan, step: Callable[[str], None]) -> Program:
    return Custom(case, plan, step) if case.op == "custom" else BuiltIn(case, plan)
