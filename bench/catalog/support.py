"""Whether a case can run, from the declarations alone. An exception never decides this."""

from collections.abc import Collection

from bench.catalog.backends import backend_named
from bench.catalog.op import Operand, Plan, Situation
from bench.catalog.ops import OPS
from bench.catalog.tensors import cannot_hold
from bench.records import Case


def layout_of(operand: Operand, case: Case) -> str:
    """A layout that the spec names wins over the backend's."""
    spec, offered = operand.spec, backend_named(case.backend).layout
    if spec.layout not in (None, "backend"):
        return str(spec.layout)
    wanted = spec.layout == "backend" or (operand.takes_layout and spec.strides is None)
    return offered if wanted and not cannot_hold(offered, spec.shape) else "strided"


def refusal(case: Case, plan: Plan, features: Collection[str]) -> str | None:
    """Why the backend cannot run the case on a build with these features; None if it can."""
    backend, op = backend_named(case.backend), OPS[case.op]
    situation = Situation(case, plan, backend.device.partition(":")[0], features)
    limits = backend.limits
    if backend.layout != "strided":
        if not plan.operands:
            return f"the call takes no tensor to give the layout {backend.layout}"
        if backend.layout not in op.layouts and not case.code.call:
            return f"torch has no {op.name} for the layout {backend.layout}"
        if why := cannot_hold(backend.layout, plan.first.shape):
            return why
    if not case.code.call:  # the user's own kernel is not bound by the limits of torch's
        layouts = dict.fromkeys(layout_of(operand, case) for operand in plan.operands.values())
        limits += tuple(limit for layout in layouts for limit in op.layouts.get(layout, ()))
    return next((limit.reason for limit in limits if limit.applies(situation)), None)
