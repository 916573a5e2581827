"""A suite's arguments as one of torch's operators takes them: by name, and with torch's own constants."""

from collections.abc import Callable, Iterator
from typing import Any

import torch

from bench.catalog.tensor_specs import is_spec
from bench.serialisation import Json

ATEN = "torch.ops.aten."


def constant_named(text: str) -> Any:
    """The dtype, layout or memory format that a text such as `torch.float16` names, if any."""
    found = vars(torch).get(text.removeprefix("torch.")) if text.startswith("torch.") else None
    return found if isinstance(found, torch.dtype | torch.layout | torch.memory_format) else None


def with_constants(value: Any, convert: Callable[[str], Any] = constant_named) -> Any:
    """The arguments, with `convert` applied to each text that names such a constant."""
    if isinstance(value, dict):
        return {name: with_constants(item, convert) for name, item in value.items()}
    if isinstance(value, list):
        return [with_constants(item, convert) for item in value]
    return convert(value) if isinstance(value, str) and constant_named(value) is not None else value


def overloads(name: str) -> list[Any]:
    """Those of an aten operator that the dispatcher has, which leaves out TorchScript's own."""
    schemas = torch._C._jit_get_schemas_for_operator(f"aten::{name}")
    is_dispatched = torch._C._dispatch_has_kernel
    kept = (s.overload_name for s in schemas if is_dispatched(f"{s.name}.{s.overload_name}".rstrip(".")))
    return [getattr(getattr(torch.ops.aten, name), overload or "default") for overload in kept]


def takes_tensors(argument: Any) -> bool:
    return "Tensor" in str(argument.type)


def operator_called(call: str, params: Json) -> Any:
    """The overload that a call of `torch.ops.aten.NAME` with these arguments reaches, if any."""
    name, _, overload = call.removeprefix(ATEN).partition(".")
    found = overloads(name) if call.startswith(ATEN) else []
    return next((op for op in found if overload in ("", op._overloadname) and _fits(op, params)), None)


def by_name(op: Any, params: Json) -> Json:
    """Each argument by its name in the schema, with the defaults."""
    declared = {each.name: each.default_value for each in op._schema.arguments}
    return declared | dict(zip(declared, params["args"], strict=False)) | dict(params["kwargs"])


def with_input_dtype(call: str, params: Json, dtype: str) -> Json:
    """Softmax's backward operators are told their tensors' dtype, which a case may have changed."""
    given = by_name(op, params) if (op := operator_called(call, params)) else {}
    if "input_dtype" not in given or not is_spec(given["output"]):
        return params
    own = f"torch.{given['output'].get('dtype', dtype)}"
    if (given["input_dtype"], own) == ("torch.float16", "torch.float32"):  # as after `half_to_float`
        return params
    return dict(with_constants(params, lambda _: own))


def items_of(value: Any) -> Iterator[Any]:
    yield from value if isinstance(value, list | tuple) else [value]


def _fits(op: Any, params: Json) -> bool:
    declared = {each.name: each for each in op._schema.arguments}
    positional = [name for name, each in declared.items() if not each.kwarg_only]
    given = dict(zip(positional, params["args"], strict=False)) | params["kwargs"]
    required = {name for name, each in declared.items() if not each.has_default_value()}
    if len(params["args"]) > len(positional) or not required <= given.keys() <= declared.keys():
        return False
    return all(takes_tensors(declared[n]) for n, value in given.items() if any(map(is_spec, items_of(value))))
