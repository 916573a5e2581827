"""Reshape, clone and conversion. The values must be exact, and a copy or a new layout must be made."""

from functools import partial

import torch
from torch import Tensor

from bench.catalog.tensor_specs import LAYOUTS, TensorSpec
from bench.records import CaseFailure
from bench.serialisation import Json
from bench.worker.gate.bounds.builtin_bounds import ExactValue, Precision
from bench.worker.inputs.input_values import Tensors
from bench.worker.kernels.call_source import Call, Name
from bench.worker.kernels.op_definition import ExactValues, OpDefinition
from bench.worker.placement.buffers import layout_name

_INPUT = Name("input")


def _identity(params: Json, operands: Tensors, precision: Precision) -> ExactValues:
    values = operands["input"]
    return {"output": ExactValue(values.reshape(params.get("shape", values.shape)))}


def _identity_backward(
    params: Json, operands: Tensors, gradient: Tensor, precision: Precision
) -> ExactValues:
    return {"input": ExactValue(gradient.reshape(operands["input"].shape))}


def _check_copy(params: Json, layout: str, output: Tensor, inputs: Tensors) -> None:
    original = inputs["input"]
    strided = output.layout == original.layout == torch.strided
    if output is original or (strided and output.numel() and output.data_ptr() == original.data_ptr()):
        raise CaseFailure("wrong", "the output is the input itself, not a copy")


def _conversion(layout: str, params: Json) -> Call:
    spec = TensorSpec.of(params["input"])
    if layout == "channels_last":
        order = "channels_last" if len(spec.shape) == 4 else "channels_last_3d"
        order = order if params["direction"] == "to" else "contiguous_format"
        return Call("torch.Tensor.contiguous", (_INPUT,), {"memory_format": Name(f"torch.{order}")})
    if params["direction"] == "from":
        return Call("torch.Tensor.to_dense", (_INPUT,))
    blocks = ((spec.block_side,) * 2,) if layout == "sparse_bsr" else ()
    return Call(f"torch.Tensor.to_{layout.removesuffix('_coo')}", (_INPUT, *blocks))


def _check_layout(params: Json, layout: str, output: Tensor, inputs: Tensors) -> None:
    wanted = layout if params["direction"] == "to" else "strided"
    if (found := layout_name(output, wanted)) != wanted:
        raise CaseFailure("wrong", f"the output's layout is {found}, not {wanted}")


_exact = partial(OpDefinition, forward=_identity, backward=_identity_backward)
DEFINITIONS = {
    "reshape": _exact(lambda params: Call("torch.reshape", (_INPUT, tuple(params["shape"])))),
    "clone": _exact(lambda params: Call("torch.clone", (_INPUT,)), check_form=_check_copy),
    "convert": _exact(
        lambda params: Call("torch.Tensor.to_dense", (_INPUT,)),
        call_by_layout={layout: partial(_conversion, layout) for layout in LAYOUTS if layout != "strided"},
        check_form=_check_layout,
    ),
}
