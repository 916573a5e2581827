"""Turns an operator of a trace into a recorded call, as if a model had made it here.

A name from a trace is only looked up among the dispatcher's aten operators, and text reaches only the
arguments that choose a mode. So no trace can make a suite name a file.
"""

import math
import re
from dataclasses import replace
from typing import Any

import torch

from bench.catalog.dtypes import FLOATING, INTEGRAL
from bench.serialisation import Json
from bench.worker.capture.recording import RecordedCall, RecordedTensor
from bench.worker.capture.translation import NotBenchmarkable
from bench.worker.gate.reference import dtype_name
from bench.worker.inputs.operator_arguments import constant_named, items_of, overloads

GUESSED_NUMBER = 2  # for one that a profile records as a tensor: it neither vanishes nor changes nothing
LOST_TEXT = "the trace records no text"
_MODES = {
    *("approximate", "driver", "equation", "indexing", "interpolation", "mode", "norm", "ord", "p"),
    *("pad_mode", "padding", "padding_side", "reduce", "rounding_mode", "side", "UPLO"),
}
_MODE = re.compile(r"[\w,.>\- ]{0,200}", re.ASCII)
_USUAL = {"reduce": "sum"}  # for text that has no default
# A profile gives these as their numbers in c10's enumerations.
_ENUMERATED = {
    "ScalarType": {
        **dict(enumerate(("uint8", "int8", "int16", "int32", "int64", "float16", "float32", "float64"))),
        11: "bool",
        15: "bfloat16",
    },
    "Layout": {0: "strided"},
    "MemoryFormat": dict(
        enumerate(("contiguous_format", "preserve_format", "channels_last", "channels_last_3d"))
    ),
}
_NUMBERS = {"int": int, "float": float, "bool": bool}
_BY_STORAGE = re.compile(r"as_strided.*|set_.*|resize.*|_resize.*|record_stream|_?pin_memory|is_pinned")

_RENAMED = {"_cat": "cat", "_s_where": "where", "im2col_backward": "col2im", "col2im_backward": "im2col"}
_GPU_ATTENTION = "_scaled_dot_product_(flash|efficient|cudnn)_attention"
_EVERY = [True] * 3
# Operators with no kernel for the CPU, or none that can be checked: what stands for each, and its further
# arguments. The others are matched by name.
_PORTS: dict[str, tuple[str, Json]] = {
    "(cudnn|miopen)_batch_norm": ("native_batch_norm", {}),
    "(cudnn|miopen)_batch_norm_backward": (
        "native_batch_norm_backward",
        {"train": True, "output_mask": _EVERY},
    ),
    "_native_batch_norm_legit_no_training": ("native_batch_norm", {"training": False}),
    "(cudnn|miopen|mkldnn)_convolution": ("convolution", {"transposed": False, "output_padding": [0]}),
    "cudnn_grid_sampler": (
        "grid_sampler",
        {"interpolation_mode": 0, "padding_mode": 0, "align_corners": True},
    ),
    _GPU_ATTENTION: ("scaled_dot_product_attention", {}),
    f"{_GPU_ATTENTION}_backward": (
        "_scaled_dot_product_flash_attention_for_cpu_backward",
        {"dropout_p": 0.0},
    ),
    "_embedding_bag(_forward_only)?": ("embedding_bag", {}),
    "_reshape_alias": ("reshape", {}),
}
_SYNONYMS = {
    "exponential_average_factor": "momentum",
    "epsilon": "eps",
    "save_var": "save_invstd",
    "attn_bias": "attn_mask",
    "self": "input",
    "size": "shape",
    **dict.fromkeys(("grad_output", "grad_out_"), "grad_out"),
}


class _Mismatch(Exception):
    """The arguments are those of another overload."""


def recorded(traced: Json) -> RecordedCall:
    """Raises NotBenchmarkable. What had to be guessed is in the call's `changes`."""
    namespace, _, name = traced["name"].partition("::")
    if namespace != "aten":
        is_collective = "c10d" in namespace or "nccl" in namespace
        raise NotBenchmarkable("it needs other processes" if is_collective else "it is no aten operator")
    if "args" not in traced:
        raise NotBenchmarkable("the trace has no shapes for it")
    changes: list[str] = []
    op, given = _bound(*_current(name, traced), changes)
    if _BY_STORAGE.fullmatch(name):
        raise NotBenchmarkable("it works on a tensor's storage or its shape, and not on its values")
    if torch.Tag.inplace_view in op.tags:  # a second call would find another shape
        changes.append(f"it stands in for {name}")
        op, given = _bound(name.removesuffix("_"), traced, changes)
    op, given = _ported(*_as_fill(op, given, changes), changes)
    if not torch._C._dispatch_has_computed_kernel_for_dispatch_key(op.name(), "CPU"):
        raise NotBenchmarkable("it has no kernel for the CPU, so it has no reference")
    given = _with_bags(op, given, changes)
    given = given if traced.get("has_numbers") else _with_numbers(op, given, changes)
    return call_of(op, given, tuple(dict.fromkeys(changes)))


def call_of(op: Any, given: Json, changes: tuple[str, ...]) -> RecordedCall:
    """Without the last arguments if they have their defaults, as the dispatcher gives a call."""
    declared = [each for each in op._schema.arguments if not each.is_out]
    stated = [a for a in declared if not a.has_default_value() or given[a.name] != _default(a)]
    positional = [each for each in declared if not each.kwarg_only]
    last = max((positional.index(each) + 1 for each in stated if not each.kwarg_only), default=0)
    args = tuple(given[each.name] for each in positional[:last])
    kwargs = {each.name: given[each.name] for each in stated if each.kwarg_only}
    return RecordedCall(op, args, kwargs, (), leaf=False, time_ns=0, view=False, changes=changes)


def _current(name: str, traced: Json) -> tuple[str, Json]:
    """The call as today's torch has it."""
    args = traced["args"]
    if traced.get("overload") == "vec" and re.fullmatch(r"_?upsample_\w+_backward", name) and len(args) > 3:
        gradient, _, *rest, _ = args
        sizes = gradient.get("shape", [])[2:] if isinstance(gradient, dict) else None
        args = [gradient, sizes, *rest]
    return _RENAMED.get(name, name), traced | {"args": args}


def _bound(name: str, traced: Json, changes: list[str]) -> tuple[Any, Json]:
    """The overload that takes the arguments, and those by name. The trace's own may no longer exist."""
    if not (candidates := overloads(name)):
        raise NotBenchmarkable(f"torch {torch.__version__} has no such operator")
    found, refusal = [], NotBenchmarkable(f"it takes other arguments in torch {torch.__version__}")
    for op in candidates:
        try:
            guesses: list[str] = []
            given = _arguments(op, traced, guesses)
        except _Mismatch:
            continue
        except NotBenchmarkable as why:
            refusal = why
            continue
        is_other = op._overloadname != traced.get("overload")
        unfilled = len(op._schema.arguments) - len(traced["args"])
        found.append(((is_other, unfilled, len(guesses)), op, given, guesses))
    if not found:
        raise refusal
    _, op, given, guesses = min(found, key=lambda each: each[0])
    changes += guesses
    if not _has_out(op):
        return op, given
    changes.append("it makes its result, where the job passed a tensor for it")
    inputs = {each.name: str(each.type) for each in op._schema.arguments if not each.is_out}
    for plain in candidates:
        declared = plain._schema.arguments
        if not _has_out(plain) and inputs.items() <= {(each.name, str(each.type)) for each in declared}:
            return plain, {each.name: given.get(each.name, _default(each)) for each in declared}
    raise NotBenchmarkable("it has no form that makes its own result")


def _arguments(op: Any, traced: Json, guesses: list[str]) -> Json:
    """A profile lists keyword arguments after the others, without their names."""
    declared = {each.name: each for each in op._schema.arguments}
    given = dict(zip(declared, traced["args"], strict=False)) | traced["kwargs"]
    lacks = any(not each.has_default_value() and name not in given for name, each in declared.items())
    lacks = lacks or any(each.is_out and given.get(name) is None for name, each in declared.items())
    if lacks or len(traced["args"]) > len(declared) or given.keys() - declared.keys():
        raise _Mismatch
    floating = (v["dtype"] for v in given.values() if isinstance(v, dict) and v.get("dtype") in FLOATING)
    dtype, refusal, found = next(floating, "float32"), None, {}
    for name, argument in declared.items():
        kind = str(argument.real_type)
        try:
            if name not in given:
                found[name] = _default(argument)
            elif "str" in kind and given[name] is None and "overload" not in traced:
                found[name] = _guessed_text(argument, guesses)
            else:
                found[name] = _converted(given[name], kind, name, dtype, guesses)
        except NotBenchmarkable as why:  # which counts only if no later argument belongs to another overload
            refusal = refusal or why
    if refusal:
        raise refusal
    return found | {"pin_memory": None} if "pin_memory" in found else found


def _guessed_text(argument: Any, guesses: list[str]) -> str | None:
    if not (argument.has_default_value() or argument.name in _USUAL or "Optional" in str(argument.type)):
        raise NotBenchmarkable(f"the trace does not record its `{argument.name}`")
    text: str | None = _USUAL.get(argument.name, argument.default_value)
    guesses.append(f"{LOST_TEXT}, so its `{argument.name}` is taken to be {text!r}")
    return text


def _converted(value: Any, kind: str, name: str, dtype: str, guesses: list[str]) -> Any:
    """A trace's value as an argument of this type. `dtype` is for a tensor that has none."""
    outer, _, inner = kind.removesuffix("]").partition("[")
    if kind in ("Device", "Generator", "Optional[Device]", "Optional[Generator]"):
        if not (value is None or isinstance(value, str) or value == {"unknown": True}):
            raise _Mismatch
        return "cpu" if kind == "Device" else None
    if outer == "Optional":
        return None if value is None else _converted(value, inner, name, dtype, guesses)
    if value == {"unknown": True} or (value is None and outer == "List"):
        raise NotBenchmarkable(f"the trace does not record its `{name}`")
    if outer == "List" and (isinstance(value, list) or inner == "int"):
        return [_converted(item, inner, name, dtype, guesses) for item in items_of(value)]
    if kind == "Tensor" and isinstance(value, dict) and "shape" in value:
        return _tensor(value, dtype, guesses)
    if kind == "Tensor" and value is None:  # an undefined one
        return None
    if isinstance(value, int | float) and (
        kind == "number" or (kind == "Tensor" and name in ("self", "other"))
    ):
        return value
    if kind in _NUMBERS and isinstance(value, float | int if kind == "float" else int):
        return _NUMBERS[kind](value)
    if kind in _ENUMERATED and type(value) in (int, str):
        text = value if isinstance(value, str) else f"torch.{_ENUMERATED[kind].get(value)}"
        if (constant := constant_named(text)) is None:
            raise NotBenchmarkable(f"a suite cannot describe its `{name}`")
        return constant
    if kind == "str" and isinstance(value, str):
        if name not in _MODES or not _MODE.fullmatch(value):
            raise NotBenchmarkable(f"its `{name}` is text, which a trace may give only for a mode")
        return value
    raise _Mismatch


def _tensor(given: Json, dtype: str, guesses: list[str]) -> RecordedTensor:
    shape, strides = given["shape"], given["strides"]
    if given["dtype"] is None:
        guesses.append(f"the trace has no dtype for the tensors of a list, which are taken to be {dtype}")
    if strides is None and len(shape) > 1:
        guesses.append("the trace has no strides, so its tensors are taken to be contiguous")
    steps = zip(shape, strides or (), (math.prod(shape[at + 1 :]) for at in range(len(shape))), strict=False)
    is_contiguous = 0 in shape or all(size == 1 or stride == dense for size, stride, dense in steps)
    return RecordedTensor(
        tuple(shape), given["dtype"] or dtype, None if is_contiguous else tuple(strides), (), None
    )


def _default(argument: Any) -> Any:
    kind, value = str(argument.real_type).removeprefix("Optional[").removesuffix("]"), argument.default_value
    is_enumerated = kind in _ENUMERATED and value is not None
    return getattr(torch, _ENUMERATED[kind][value]) if is_enumerated else value


def _as_fill(op: Any, given: Json, changes: list[str]) -> tuple[Any, Json]:
    """A constant result shows no fault. Filling a tensor of other values is the same work, and does."""
    like = given.get("self")
    if not re.fullmatch(r"(new_)?(zeros|ones|full)(_like)?|zero_", op.overloadpacket.__name__):
        return op, given
    changes.append("it is run as fill_(1) on a tensor that exists, since a constant result proves nothing")
    dtype = dtype_name(given["dtype"]) if given.get("dtype") else like.dtype if like else "float32"
    dtype = "uint8" if dtype == "bool" else dtype  # all true would prove nothing either
    filled = RecordedTensor(tuple(given.get("size", like.shape if like else ())), dtype, None, (), None)
    return torch.ops.aten.fill_.Scalar, {"self": filled, "value": 1}


def _ported(op: Any, given: Json, changes: list[str]) -> tuple[Any, Json]:
    name = op.overloadpacket.__name__
    if not (port := next((port for pattern, port in _PORTS.items() if re.fullmatch(pattern, name)), None)):
        return op, given
    new = getattr(torch.ops.aten, port[0]).default
    known = {_SYNONYMS.get(argument, argument): value for argument, value in given.items()} | given | port[1]
    if isinstance(query := known.get("query"), RecordedTensor):  # a GPU's kernel may pad it
        known["logsumexp"] = RecordedTensor(query.shape[:-1], "float32", None, (), None)
    without = ", without dropout" if given.get("dropout_p") and "dropout_p" in port[1] else ""
    changes.append(f"it stands in for {name}{without}")
    return new, {each.name: known.get(each.name, _default(each)) for each in new._schema.arguments}


def _has_out(op: Any) -> bool:
    return any(each.is_out for each in op._schema.arguments)


def _with_bags(op: Any, given: Json, changes: list[str]) -> Json:
    """With the offsets of equal bags, as the built-in op has them."""
    indices, offsets = given.get("indices"), given.get("offsets")
    if op.overloadpacket.__name__ != "embedding_bag" or not (indices and offsets and offsets.shape):
        return given
    changes.append("the trace has no offsets, so its bags are taken to be of equal size")
    bags = max(1, offsets.shape[0] - given["include_last_offset"])
    size = max(1, round(math.prod(indices.shape) / bags))
    starts = torch.arange(offsets.shape[0]) * size
    present = filter(given.get, ("indices", "per_sample_weights"))
    per_index = {name: replace(given[name], shape=(bags * size,)) for name in present}
    return given | per_index | {"offsets": replace(offsets, values=starts)}


def _with_numbers(op: Any, given: Json, changes: list[str]) -> Json:
    """A profile records the number in `x * 0.5` as a tensor, without its value."""
    other, first = given.get("other"), given.get("self")
    if not (isinstance(other, RecordedTensor) and isinstance(first, RecordedTensor)) or other.shape:
        return given
    name = op.overloadpacket.__name__
    if other.dtype not in ("float64", "int64") or not torch._C._should_allow_numbers_as_tensors(name):
        return given
    changes.append(f"the trace does not record its number, which is taken to be {GUESSED_NUMBER}")
    return given | {"other": GUESSED_NUMBER if other.dtype in INTEGRAL else float(GUESSED_NUMBER)}
