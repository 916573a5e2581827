"""The kinds of program: a built-in op, or any callable."""

from collections.abc import Callable

from bench.catalog.op import Plan
from bench.records import Case
from bench.worker.program import Program
from bench.worker.programs.builtin import BuiltIn
from bench.worker.programs.custom import Custom
from bench.worker.programs.second_order import SecondOrder


def program_for(case: Case, plan: Plan, step: Callable[[str], None], second_order: bool = False) -> Program:
    program: Program = Custom(case, plan, step) if case.op == "custom" else BuiltIn(case, plan)
    return SecondOrder(case, plan, program) if second_order else program
