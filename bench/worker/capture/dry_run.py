"""Tries a benchmark before it is written, so that a suite holds only cases that can be checked."""

import inspect
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch.utils._pytree import tree_leaves

from bench.catalog.op import Workload
from bench.catalog.ops import OPS
from bench.catalog.ops.custom import is_internal, map_specs, operand_name
from bench.catalog.parsers import Invalid
from bench.catalog.support import unsupported_reason
from bench.catalog.tensor_specs import TensorSpec, cannot_hold
from bench.records import Case, CaseFailure
from bench.serialisation import Json
from bench.worker.capture.translation import CapturedOp, NotBenchmarkable
from bench.worker.gate.checking import dependence
from bench.worker.gate.comparing.observed_output import observe
from bench.worker.gate.derived.float64_run import Float64Run, Setting
from bench.worker.gate.derived.native_run import NativeRun
from bench.worker.gate.reference import widened
from bench.worker.inputs.disk_cache import Cache
from bench.worker.inputs.input_values import Inputs, Tensors
from bench.worker.inputs.operator_arguments import with_constants
from bench.worker.inputs.operator_domains import Domain
from bench.worker.inputs.random_values import OTHER_VALUES, seed_kernels
from bench.worker.kernels.user_code import load_function
from bench.worker.placement.buffers import holds
from bench.worker.placement.layouts import place
from bench.worker.process.build_info import features
from bench.worker.process.error_messages import describe

POSITIVE = {"fill": "uniform", "offset": 0.5}  # for ops such as log and rsqrt
ON_MKLDNN = ("tanh",)  # the ops that have an mkldnn kernel and are not built in
_PROVES_NOTHING = "on drawn inputs it gives zeros, NaN, one truth value or no tensor, which proves nothing"
_NAMESPACES = {"torch": torch, "torch.nn.functional": torch.nn.functional, "torch.Tensor": torch.Tensor}


def drawn(workload: Workload, dtype: str, data: Path = Path()) -> Tensors:
    """The values that a case would get."""
    return Inputs(workload, dtype, Cache(data, most_bytes=0), data).draw().values


def arguments(params: Json, workload: Workload, values: Tensors, layout: str = "strided") -> Json:
    """`args` and `kwargs`, with a new tensor for each spec."""

    def placed(_: Any, path: Any) -> torch.Tensor:
        operand = workload.operands[operand_name(path)]
        wanted = operand.spec.layout or (layout if operand.takes(layout) else "strided")
        return place(values[operand_name(path)], operand.spec, wanted, "cpu")

    return dict(with_constants(map_specs(params, placed)))


def workload_of(layer: CapturedOp) -> Workload:
    return OPS[layer.op].workload(OPS[layer.op].parse(layer.params))


def suited(layer: CapturedOp, workload: Workload, backends: list[str]) -> list[str]:
    """The backends on which the catalog lets the layer run."""
    params = OPS[layer.op].parse(layer.params)
    case = Case("", "", "", layer.op, dtype=layer.dtype, params=params)
    return [
        name for name in backends if not unsupported_reason(replace(case, backend=name), workload, features())
    ]


def after_dry_run(layer: CapturedOp, layouts: list[str]) -> tuple[CapturedOp, list[str]]:
    """The layer with inputs and a name that work, and those of the layouts that it takes."""
    try:
        workload = workload_of(layer)
    except Invalid as error:
        raise NotBenchmarkable(str(error)) from error
    layouts = [] if workload.first.strides or workload.first.layout or workload.first.dtype else layouts
    if layer.op != "custom":
        return layer, suited(layer, workload, layouts)
    if not _has_no_nan(expected := _checkable(layer)):
        positive = map_specs(layer.params, lambda spec, _: spec if "dtype" in spec else spec | POSITIVE)
        workload = workload_of(layer := replace(layer, params=positive))
        expected = _checkable(layer)
    if not _has_no_nan(expected):
        raise NotBenchmarkable(_PROVES_NOTHING)
    if _draws_numbers(layer):  # they go to the elements in memory's order, and a reference's is contiguous
        contiguous = map_specs(layer.params, lambda spec, _: {k: spec[k] for k in spec if k != "strides"})
        layer, layouts = replace(layer, params=contiguous), []
        expected = _checkable(layer)
    name = str(layer.call).rpartition(".")[2]
    # A few integers may be valid by chance in the draw that is tried here, and not in later ones.
    specs = (each.spec for each in workload.operands.values())
    has_integers = any(spec.dtype in ("int32", "int64") and spec.high == TensorSpec.high for spec in specs)
    for call in () if is_internal(layer.call) or has_integers else _public_names(str(layer.call)):
        # Under another name its inputs are not made valid, so this fails if they need to be.
        if (given := _tried(replace(layer, call=call))) and _equal(given, expected):
            layer = replace(layer, call=call)
            break
    layouts = [each for each in layouts if each != "mkldnn" or name in ON_MKLDNN]
    layouts = [each for each in layouts if not cannot_hold(each, workload.first.shape)]
    return layer, [each for each in layouts if _tried(layer, each)]


def _draws_numbers(layer: CapturedOp) -> bool:
    _tried(layer)
    after = torch.get_rng_state()
    seed_kernels(0)
    return not torch.equal(after, torch.get_rng_state())


def _checkable(layer: CapturedOp) -> Tensors:
    """What the layer returns and writes. Raises if the gate could not check the call against itself."""
    if "empty" in str(layer.call).rpartition(".")[2].split("_"):
        raise NotBenchmarkable("it only allocates memory")
    try:
        first = _run(layer, values := _values(layer))
        wide = {name: widened(tensor) for name, tensor in values.items()}
        dtypes = {name: tensor.dtype for name, tensor in values.items() if tensor.is_floating_point()}
        in_float64 = _run(layer, wide, exact := Float64Run(Setting(NativeRun(), dtypes, {})))
        kinds = dict.fromkeys((*dependence.KINDS, *OTHER_VALUES))  # which the gate will try too
        others = (_run(layer, _values(layer, 1, kind)) for kind in kinds)
        is_constant = _has_no_nan(first) and all(_equal(_finite(first), _finite(other)) for other in others)
    except Exception as error:
        reason = error.reason if isinstance(error, CaseFailure) else f"it raises {describe(error)}"
        raise NotBenchmarkable(f"on drawn inputs or in float64 {reason}") from error
    if any(in_float64[name].shape != first[name].shape for name in in_float64.keys() & first.keys()):
        raise NotBenchmarkable("its results have other shapes in float64, so it has no reference")
    if exact.narrowed:
        raise NotBenchmarkable("it does not compute in float64, so it has no reference")
    if is_constant and not any(t.any() and t.dtype != torch.bool for t in first.values()):
        raise NotBenchmarkable(_PROVES_NOTHING)
    if is_constant and first.keys().isdisjoint(values):
        raise NotBenchmarkable("its result is constant or only random, whatever its inputs hold")
    return first


def _values(layer: CapturedOp, number: int = 0, kind: str | None = None) -> Tensors:
    workload, domain = workload_of(layer), Domain(str(layer.call), OPS["custom"].parse(layer.params))
    inputs = Inputs(workload, layer.dtype, Cache(Path(), most_bytes=0), Path(), domain)
    return inputs.draw(number, workload.operands, kind).values


def _run(
    layer: CapturedOp, values: Tensors, mode: Float64Run | None = None, layout: str = "strided"
) -> Tensors:
    given = arguments(layer.params, workload_of(layer), values, layout)
    inputs = dict(zip(values, filter(torch.is_tensor, tree_leaves(given)), strict=True))
    seed_kernels(0)
    if mode:
        mode.start(inputs)
    with mode or nullcontext():
        output = load_function(str(layer.call), "")(*given["args"], **given["kwargs"])
    written = {name: tensor for name, tensor in inputs.items() if not holds(tensor, values[name])}
    return observe(output).tensors | {name: tensor.to_dense() for name, tensor in written.items()}


def _tried(layer: CapturedOp, layout: str = "strided") -> Tensors | None:
    try:
        return _run(layer, _values(layer), layout=layout)
    except Exception:
        return None


def _public_names(call: str) -> Iterator[str]:
    """The op's public names in C++, which cost less to call. A Python wrapper may have other arguments."""
    name = call.removeprefix("torch.ops.aten.")
    for prefix, namespace in _NAMESPACES.items():
        found = getattr(namespace, name, None)
        if inspect.isbuiltin(found) or inspect.ismethoddescriptor(found):
            yield f"{prefix}.{name}"


def _has_no_nan(tensors: Tensors) -> bool:
    return not any(tensor.isnan().any() for tensor in tensors.values())


def _finite(tensors: Tensors) -> Tensors:
    return {name: tensor.nan_to_num(0, 0, 0) for name, tensor in tensors.items()}


def _equal(left: Tensors, right: Tensors) -> bool:
    return left.keys() == right.keys() and all(torch.equal(left[name], right[name]) for name in left)
