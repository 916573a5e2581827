"""Whether a case can run, from the declarations alone. An exception never decides this."""

from collections.abc import Collection

from bench.catalog.backends import DEVICE_LIMITS, backend_named
from bench.catalog.modes import MODES
from bench.catalog.op import CaseOnBuild, Limit, Operand, Workload
from bench.catalog.ops import OPS
from bench.catalog.tensor_specs import SPARSE_LAYOUTS, cannot_hold
from bench.records import Case

# All that a limit may ask of a build.
FEATURES = (
    "mkl",
    "mkldnn",
    "mkldnn_bfloat16",
    "mkldnn_float16",
    "torchscript",
    "metal_rewrite",
    "metal_shaders",
    "flash_grouped_heads",
    "cuda_int8_product",
)

_NOTHING_TO_DIFFERENTIATE = Limit(
    "it has no floating input to take a gradient for",
    lambda s: s.backward and not any(operand.differentiable for operand in s.workload.operands.values()),
)
_SHADERS = Limit(
    "a Metal shader needs the backend metal", lambda s: s.case.code.shaders and s.device != "mps"
)


def layout_of(operand: Operand, case: Case) -> str:
    """The layout that an operand has in this case. One that its spec names wins over the backend's."""
    spec, backend = operand.spec, backend_named(case.backend)
    if spec.layout not in (None, "backend"):
        return str(spec.layout)
    if case.pass_ == "backward" and backend.trains_dense_weights and operand.role != "activation":
        return "strided"
    wanted = spec.layout == "backend" or (
        operand.takes(backend.layout) and spec.strides is None and not spec.storage_offset
    )
    return backend.layout if wanted and not cannot_hold(backend.layout, spec.shape) else "strided"


def held_operands(case: Case, workload: Workload) -> list[str]:
    """The operands that a mode's module holds as attributes. At least one is left for `forward`."""
    if not backend_named(case.backend).mode(case.mode).module:
        return []
    held = [name for name, operand in workload.operands.items() if operand.role in ("weight", "constant")]
    held = held or [
        name for name, operand in workload.operands.items() if layout_of(operand, case) in SPARSE_LAYOUTS
    ]
    return held if len(held) < len(workload.operands) else []


def unsupported_reason(case: Case, workload: Workload, features: Collection[str]) -> str | None:
    """Why the backend cannot run the case on a build with these features; None if it can."""
    if workload.unsupported_reason:
        return workload.unsupported_reason
    backend, op = backend_named(case.backend), OPS[case.op]
    layouts = {name: layout_of(operand, case) for name, operand in workload.operands.items()}
    device = backend.device.partition(":")[0]
    situation = CaseOnBuild(
        case,
        workload,
        device,
        features,
        layouts,
        held_operands(case, workload),
        backend.layout,
        op.prepackable,
    )
    if backend.layout != "strided":
        if not workload.operands:
            return f"the call takes no tensor to give the layout {backend.layout}"
        if backend.layout not in op.layouts and not case.code.call:
            return f"{op.name} does not take the layout {backend.layout}"
        first = next((o.spec for o in workload.operands.values() if o.takes(backend.layout)), workload.first)
        if why := cannot_hold(backend.layout, first.shape):
            return why
    limits = [
        *backend.limits,
        *DEVICE_LIMITS.get(device, ()),
        _NOTHING_TO_DIFFERENTIATE,
        _SHADERS,
        *MODES[case.mode].limits,
        *op.limits,
    ]
    if not case.code.call:  # the user's own kernel is not bound by the limits of torch's
        for layout in dict.fromkeys([backend.layout, *layouts.values()]):
            limits += op.layouts.get(layout, ())
    return next((limit.reason for limit in limits if limit.applies(situation)), None)
