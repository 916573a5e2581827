"""Translates a recorded call into a built-in op if one fits, and otherwise into `op: custom`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import torch

from bench.catalog.dtypes import FLOATING, INTEGRAL
from bench.catalog.ops import OPS
from bench.catalog.ops.embedding import REDUCTIONS
from bench.catalog.tensor_specs import SPARSE_LAYOUTS
from bench.serialisation import Json
from bench.worker.capture.recording import RecordedCall, RecordedTensor

CONVOLUTIONS = ("conv1d", "conv2d", "conv3d")


class NotBenchmarkable(Exception):
    """A call that cannot be made into a benchmark. The message says why."""


@dataclass(frozen=True)
class CapturedOp:
    op: str
    params: Json  # as a suite gives them; for a custom op, `args` and `kwargs`
    dtype: str
    call: str | None = None


def with_padding_folded(calls: list[RecordedCall]) -> list[RecordedCall]:
    """Joins the `pad` and the convolution that the dispatcher sees for a layer with a `padding_mode`."""
    joined: list[RecordedCall] = []
    for call in calls:
        if joined and (folded := _folded(joined[-1], call)):
            joined[-1] = folded
        else:
            joined.append(call)
    return joined


def _folded(pad: RecordedCall, conv: RecordedCall) -> RecordedCall | None:
    if pad.name != "pad" or conv.name not in CONVOLUTIONS or pad.fqns != conv.fqns or not conv.leaf:
        return None
    given, mode = pad.arguments["pad"], pad.arguments["mode"]
    padding, source = given[::2][::-1], pad.args[0]
    axes = len(conv.arguments["weight"].shape) - 2
    if mode == "constant" or given[::2] != given[1::2] or len(padding) != axes:
        return None
    padded = (*source.shape[:-axes], *(n + 2 * p for n, p in zip(source.shape[-axes:], padding, strict=True)))
    if conv.args[0].shape != padded or conv.arguments["padding"] not in ([0], [0] * axes):
        return None
    changed = {"input": source, "padding": padding, "padding_mode": mode}
    return replace(conv, kwargs=conv.kwargs | changed, time_ns=pad.time_ns + conv.time_ns)


def translate(call: RecordedCall, model_dtype: str) -> CapturedOp:
    if call.view:
        raise NotBenchmarkable("it returns a view, and moves no data")
    if not call.tensors:
        raise NotBenchmarkable("it takes no tensor")
    if unknown := [each.dtype for each in call.tensors if each.dtype not in FLOATING | INTEGRAL]:
        raise NotBenchmarkable(f"a suite cannot describe {unknown[0]} tensors")
    floating = [each.dtype for each in call.tensors if each.dtype in FLOATING]
    dtype = floating[0] if floating else model_dtype
    built_in = _BUILT_IN.get(call.name.removesuffix("_")) if call.op.namespace == "aten" else None
    if built_in and len(set(floating)) == 1 and (found := built_in(call, call.arguments)):
        op = OPS[found[0]]
        if params := op.parse_if_valid(found[1]):  # torch accepts more than the built-in op does
            return CapturedOp(op.name, {k: _compact(k, v) for k, v in op.non_defaults(params).items()}, dtype)
    params = {"args": as_json(call.args, dtype), "kwargs": as_json(call.kwargs, dtype)}
    if call.name == "embedding":  # any row, so that the benchmark does not depend on the example's tokens
        params["args"][1] |= {"fill": "integers", "high": call.args[0].shape[0]}
    return CapturedOp("custom", params, dtype, f"torch.ops.{call.op.namespace}.{call.name}")


def _compact(name: str, value: Any) -> Any:
    """One number for a window that is the same along each axis."""
    return value[0] if name != "input" and isinstance(value, list) and len(set(value)) == 1 else value


def is_sparse(tensor: Any) -> bool:
    values = tensor.values if isinstance(tensor, RecordedTensor) else None
    return values is not None and _layout(values) in SPARSE_LAYOUTS


def spec_of(tensor: RecordedTensor, dtype: str) -> Json:
    spec: Json = {"shape": list(tensor.shape)}
    if tensor.dtype != dtype:
        spec["dtype"] = tensor.dtype
    if tensor.strides:
        spec["strides"] = list(tensor.strides)
    if tensor.values is not None and is_sparse(tensor):
        stored = max(1, tensor.values.to_sparse()._nnz()) / tensor.values.numel()
        spec |= {"density": float(f"{min(stored, 1):.3g}"), "layout": _layout(tensor.values)}
    elif tensor.values is not None and tensor.dtype in INTEGRAL and tensor.values.numel():
        if (tensor.values == 1).all():
            spec["fill"] = "ones"
        elif tensor.dtype != "bool":
            spec["high"] = max(1, int(tensor.values.max()) + 1)
    return spec


def _layout(tensor: torch.Tensor) -> str:
    return str(tensor.layout).removeprefix("torch.")


def as_json(value: Any, dtype: str) -> Any:
    if isinstance(value, RecordedTensor):
        return spec_of(value, dtype)
    if isinstance(value, list | tuple):
        return [as_json(item, dtype) for item in value]
    if isinstance(value, dict):
        return {name: as_json(item, dtype) for name, item in value.items()}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    raise NotBenchmarkable(f"a suite cannot pass it a {type(value).__name__}")


BuiltInMatch = tuple[str, Json] | None  # a built-in op's name and parameters, if the call fits it


def _input(tensor: RecordedTensor) -> Json:
    return spec_of(tensor, tensor.dtype)


def _given_values(given: Json, *names: str) -> Json:
    """The named arguments that are not at their default, which torch gives as None or an empty list."""
    return {name: given[name] for name in names if given.get(name) not in (None, [])}


def _convolution(call: RecordedCall, given: Json) -> BuiltInMatch:
    out_channels, _, *kernel_size = given["weight"].shape
    return call.name, {
        "input": _input(given["input"]),
        "out_channels": out_channels,
        "kernel_size": kernel_size,
        "bias": given["bias"] is not None,
        **_given_values(given, "stride", "padding", "dilation", "groups", "padding_mode"),
    }


def _linear(call: RecordedCall, given: Json) -> BuiltInMatch:
    if len(given["weight"].shape) != 2:
        return None
    out_features, bias = given["weight"].shape[0], given["bias"] is not None
    return "linear", {"input": _input(given["input"]), "out_features": out_features, "bias": bias}


def _product(call: RecordedCall, given: Json) -> BuiltInMatch:
    if len(call.args) != 2 or call.kwargs:
        return None
    matrix, other = call.args
    if not is_sparse(matrix) or is_sparse(other) or len(other.shape) != 2:
        return None
    return "sparse_matmul", {"input": _input(matrix) | {"layout": None}, "columns": other.shape[1]}


def _batch_norm(call: RecordedCall, given: Json) -> BuiltInMatch:
    if (given["weight"] is None) != (given["bias"] is None):
        return None
    params = {"input": _input(given["input"]), "affine": given["weight"] is not None}
    return "batch_norm", params | _given_values(given, "training", "eps")


def _pool(call: RecordedCall, given: Json) -> BuiltInMatch:
    return call.name, _given_values(given, *OPS[call.name].params) | {"input": _input(given["self"])}


def _elementwise(call: RecordedCall, given: Json) -> BuiltInMatch:
    first = given["self"]
    if not isinstance(first, RecordedTensor) or first.dtype in INTEGRAL or "out" in given or is_sparse(first):
        return None
    other = given.get("other", first)
    if not isinstance(other, RecordedTensor) or other.dtype != first.dtype or _input(other) != _input(first):
        return None
    params = {"input": _input(first), "inplace": call.name.endswith("_"), **_given_values(given, "alpha")}
    return call.name.removesuffix("_"), params


def _embedding_bag(call: RecordedCall, given: Json) -> BuiltInMatch:
    """Matches only bags of equal size, which are all that the built-in op has."""
    (rows, width), count = given["weight"].shape, given["indices"].shape[0]
    starts = given["offsets"].values.tolist()[: -1 if given["include_last_offset"] else None]
    size = count // max(len(starts), 1)
    plain = given["per_sample_weights"] is None and given.get("padding_idx") in (None, -1)
    if not (plain and size and starts == list(range(0, count, size))):
        return None
    sizes = {"input": [len(starts), size], "num_embeddings": rows, "embedding_dim": width}
    return "embedding_bag", sizes | {"reduce": REDUCTIONS[given["mode"]], "sparse": given["sparse"]}


_BUILT_IN: dict[str, Callable[[RecordedCall, Json], BuiltInMatch]] = {
    **dict.fromkeys(CONVOLUTIONS, _convolution),
    **dict.fromkeys(("max_pool2d", "avg_pool2d", "adaptive_avg_pool2d"), _pool),
    **dict.fromkeys(("relu", "sigmoid", "add"), _elementwise),
    **dict.fromkeys(("mm", "matmul", "_sparse_mm"), _product),
    "linear": _linear,
    "batch_norm": _batch_norm,
    "embedding_bag": _embedding_bag,
}
