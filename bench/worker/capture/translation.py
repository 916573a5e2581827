"""Translates a recorded call into a built-in op if one fits, and otherwise into `op: custom`."""

import math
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
BAGS = "torch.ops.aten.embedding_bag"
TRIVIAL_ELEMENTS = 2**16  # of positions or a mask: an op on so few takes microseconds, most of it in dispatch
_BOOKKEEPING = {"bool", "int32", "int64"}  # the narrower integers hold quantised values, which are real work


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


def require_real_work(call: RecordedCall) -> None:
    """For a model, whose whole step is timed too. A trace keeps such calls, which may be half of all."""
    if call.view:
        raise NotBenchmarkable("it returns a view, and moves no data")
    trivial = (
        each.dtype in _BOOKKEEPING and math.prod(each.shape) <= TRIVIAL_ELEMENTS for each in call.tensors
    )
    if call.tensors and all(trivial):
        raise NotBenchmarkable("it is a trivial op on integers or booleans")
    if call.name in ("item", "_local_scalar_dense"):
        raise NotBenchmarkable("it only reads one number")


def translate(call: RecordedCall, model_dtype: str) -> CapturedOp:
    if not call.tensors:
        raise NotBenchmarkable("it takes no tensor")
    if unknown := [each.dtype for each in call.tensors if each.dtype not in FLOATING | INTEGRAL]:
        raise NotBenchmarkable(f"a suite cannot describe {unknown[0]} tensors")
    floating = [each.dtype for each in call.tensors if each.dtype in FLOATING]
    dtype = floating[0] if floating else model_dtype
    built_in = _BUILT_IN.get(call.name.removesuffix("_")) if call.op.namespace == "aten" else None
    given = call.arguments
    if built_in and len(set(floating)) == 1 and "out" not in given and (found := built_in(call, given)):
        op = OPS[found[0]]
        if params := op.parse_if_valid(found[1]):  # torch accepts more than the built-in op does
            return CapturedOp(op.name, {k: _compact(k, v) for k, v in op.non_defaults(params).items()}, dtype)
    params = {"args": as_json(call.args, dtype), "kwargs": as_json(call.kwargs, dtype)}
    return CapturedOp("custom", params, dtype, f"torch.ops.{call.op.namespace}.{call.name}")


def as_functional_bags(layer: CapturedOp, call: RecordedCall, offsets: Json | None) -> CapturedOp:
    """The operator's further results differ with the dtype. Without `offsets`, the bags are of equal size."""
    given = call.arguments
    table, indices = (spec_of(given[name], layer.dtype) for name in ("weight", "indices"))
    kwargs = {"mode": REDUCTIONS[given["mode"]], "include_last_offset": given["include_last_offset"]}
    bags = given["offsets"].shape[0] - given["include_last_offset"]
    in_rows = {} if offsets else {"shape": [bags, indices["shape"][0] // max(bags, 1)]}
    args = [indices | {"fill": "integers", "high": table["shape"][0]} | in_rows, table]
    if offsets:
        args.append(offsets | {"dtype": given["offsets"].dtype})
    if given.get("padding_idx") not in (None, -1):
        kwargs["padding_idx"] = given["padding_idx"]
    if given["per_sample_weights"]:
        kwargs["per_sample_weights"] = spec_of(given["per_sample_weights"], layer.dtype) | in_rows
    return replace(layer, call="torch.nn.functional.embedding_bag", params={"args": args, "kwargs": kwargs})


def _compact(name: str, value: Any) -> Any:
    """One number for a window that is the same along each axis."""
    is_window = name in ("kernel_size", "stride", "padding", "dilation", "output_size")
    return value[0] if is_window and isinstance(value, list) and len(set(value)) == 1 else value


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
    if isinstance(value, torch.dtype | torch.layout | torch.memory_format):
        return str(value)
    if isinstance(value, torch.device):  # the result then stays on the device of the backend
        return None
    raise NotBenchmarkable(f"a suite cannot pass it a {type(value).__name__}")


BuiltInMatch = tuple[str, Json] | None  # a built-in op's name and parameters, if the call fits it


def _input(tensor: RecordedTensor) -> Json:
    return spec_of(tensor, tensor.dtype)


def _given_values(given: Json, *names: str) -> Json:
    """The named arguments that are not at their default, which torch gives as None or an empty list."""
    return {name: given[name] for name in names if given.get(name) not in (None, [])}


def _convolution(call: RecordedCall, given: Json) -> BuiltInMatch:
    out_channels, _, *kernel_size = given["weight"].shape
    if not 1 <= len(kernel_size) <= len(CONVOLUTIONS):
        return None
    name, more = CONVOLUTIONS[len(kernel_size) - 1], {}
    if given.get("transposed") or "transpose" in call.name:
        if name != "conv2d":
            return None
        name, more = "conv_transpose2d", _given_values(given, "output_padding")
        out_channels = given["weight"].shape[1] * given["groups"]
    return name, more | {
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


def _linear_as_addmm(call: RecordedCall, given: Json) -> BuiltInMatch:
    """Under autograd, the dispatcher sees a linear layer as a product with its transposed weight."""
    bias, rows, weight = given["self"], given["mat1"], given["mat2"]
    is_plain = given["alpha"] == given["beta"] == 1 and call.name == "addmm" and not is_sparse(rows)
    if not is_plain or bias.shape != weight.shape[1:] or weight.strides != (1, weight.shape[0]):
        return None
    return "linear", {"input": _input(rows), "out_features": weight.shape[1]}


def _product(call: RecordedCall, given: Json) -> BuiltInMatch:
    if len(call.args) != 2 or call.kwargs or is_sparse(call.args[1]):
        return None
    matrix, other = call.args
    if not is_sparse(matrix):
        return "matmul", {"input": _input(matrix), "other": _input(other)}
    if len(other.shape) != 2:
        return None
    return "sparse_matmul", {"input": _input(matrix) | {"layout": None}, "columns": other.shape[1]}


def _batch_norm(call: RecordedCall, given: Json) -> BuiltInMatch:
    if (given["weight"] is None) != (given["bias"] is None):
        return None
    params = {"input": _input(given["input"]), "affine": given["weight"] is not None}
    return "batch_norm", params | _given_values(given, "training", "eps")


def _layer_norm(call: RecordedCall, given: Json) -> BuiltInMatch:
    source, shape, affine = given["input"], given["normalized_shape"], given["weight"] is not None
    if given.get("bias") and not affine:
        return None
    params = {"input": _input(source), "elementwise_affine": affine}
    params |= {"normalized_shape": shape} if len(shape) > 1 else {}
    if "bias" in given:
        return "layer_norm", params | {"bias": bool(given["bias"]) or not affine, "eps": given["eps"]}
    default_eps = torch.finfo(getattr(torch, source.dtype)).eps
    return "rms_norm", params | {"eps": default_eps if given["eps"] is None else given["eps"]}


def _group_norm(call: RecordedCall, given: Json) -> BuiltInMatch:
    if (given["weight"] is None) != (given["bias"] is None):
        return None
    params = {"input": _input(given["input"]), "affine": given["weight"] is not None, "eps": given["eps"]}
    return "group_norm", params | {"num_groups": given.get("num_groups") or given["group"]}


def _softmax(call: RecordedCall, given: Json) -> BuiltInMatch:
    source = given["self"]
    if given.get("half_to_float") or given.get("dtype") not in (None, getattr(torch, source.dtype)):
        return None
    dim = -1 if given["dim"] == len(source.shape) - 1 else given["dim"]
    return None if is_sparse(source) else (call.name.strip("_"), {"input": _input(source), "dim": dim})


def _cross_entropy(call: RecordedCall, given: Json) -> BuiltInMatch:
    if given["weight"] or given["target"].dtype not in INTEGRAL:
        return None
    params = {"input": _input(given["self"]), "reduction": ("none", "mean", "sum")[given["reduction"] % 3]}
    return "cross_entropy", params | _given_values(given, "label_smoothing", "ignore_index")


def _attention(call: RecordedCall, given: Json) -> BuiltInMatch:
    """The built-in op's keys and values are contiguous, whatever their strides were."""
    query, key, mask = given["query"], given["key"], given.get("attn_mask") or given.get("attn_bias")
    if given["dropout_p"] or not len(query.shape) == len(key.shape) == 4 or key.shape != given["value"].shape:
        return None
    (batch, heads, queries, size), (key_batch, key_heads, keys, _) = query.shape, key.shape
    if key_batch != batch:
        return None
    is_usual_scale = given["scale"] is None or math.isclose(given["scale"], size**-0.5)
    return "attention", {
        "input": _input(query),
        "key_length": None if keys == queries else keys,
        "kv_heads": None if key_heads == heads else key_heads,
        "is_causal": given["is_causal"],
        "attn_mask": mask and spec_of(mask, query.dtype),
        "scale": None if is_usual_scale else given["scale"],
    }


def _same_parameters(call: RecordedCall, given: Json) -> BuiltInMatch:
    """For an op whose parameters have torch's own names."""
    name, source = call.name.strip("_").removesuffix("_with_indices"), given["self"]
    if call.name.endswith("_") or given.get("dtype") or is_sparse(source):
        return None
    return name, _given_values(given, *OPS[name].params) | {"input": _input(source)}


def _elementwise(call: RecordedCall, given: Json) -> BuiltInMatch:
    first = given["self"]
    if not isinstance(first, RecordedTensor) or first.dtype in INTEGRAL or is_sparse(first):
        return None
    other = given.get("other", first)
    if not isinstance(other, RecordedTensor) or other.dtype != first.dtype or _input(other) != _input(first):
        return None
    params = {"input": _input(first), "inplace": call.name.endswith("_"), **_given_values(given, "alpha")}
    return call.name.removesuffix("_"), params


def _embedding(call: RecordedCall, given: Json) -> BuiltInMatch:
    """`padding_idx` and the like change only the gradient, which is a call of its own."""
    rows, width = given["weight"].shape
    indices = list(given["indices"].shape) or [1]
    return "embedding", {"input": indices, "num_embeddings": rows, "embedding_dim": width}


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


_POOLS = "max_pool2d", "max_pool2d_with_indices", "avg_pool2d", "adaptive_avg_pool2d", "_adaptive_avg_pool2d"
_ATTENTIONS = "flash_attention_for_cpu", "flash_attention", "efficient_attention", "cudnn_attention"

# An op has one name in inference mode, and often another under autograd, which takes it apart first.
_BUILT_IN: dict[str, Callable[[RecordedCall, Json], BuiltInMatch]] = {
    **dict.fromkeys((*CONVOLUTIONS, "convolution", "conv_transpose2d"), _convolution),
    **dict.fromkeys((*_POOLS, "gelu", "sum", "mean"), _same_parameters),
    **dict.fromkeys(("relu", "sigmoid", "silu", "add"), _elementwise),
    **dict.fromkeys(("mm", "bmm", "matmul", "_sparse_mm"), _product),
    **dict.fromkeys(("batch_norm", "native_batch_norm"), _batch_norm),
    **dict.fromkeys(("layer_norm", "native_layer_norm", "rms_norm"), _layer_norm),
    **dict.fromkeys(("group_norm", "native_group_norm"), _group_norm),
    **dict.fromkeys(("softmax", "_softmax", "log_softmax", "_log_softmax"), _softmax),
    **dict.fromkeys((f"_scaled_dot_product_{kernel}" for kernel in _ATTENTIONS), _attention),
    "scaled_dot_product_attention": _attention,
    "linear": _linear,
    "cross_entropy_loss": _cross_entropy,
    "addmm": _linear_as_addmm,
    "embedding": _embedding,
    "embedding_bag": _embedding_bag,
}
