"""`op: custom`: any callable. Some of its arguments are tensor specs."""

import json
import re
from collections.abc import Callable, Mapping
from typing import Any

from bench.catalog.op import Op, Operand, Workload
from bench.catalog.parameters import Param
from bench.catalog.parsers import AmbiguousText, Invalid, KeyPath, within
from bench.catalog.tensor_specs import DescribeFile, TensorSpec, is_spec, no_files, parse_spec
from bench.serialisation import Json

_INTERNAL = re.compile(r"torch\.ops\.aten\.(_(?!foreach)|native_|\w*backward)")


def is_internal(call: str | None) -> bool:
    """Whether it is an operator that only torch calls, and which trusts the sizes and strides it is given."""
    return bool(_INTERNAL.match(call or ""))


def map_specs(value: Any, change: Callable[[Any, KeyPath], Any], path: KeyPath = ()) -> Any:
    """A copy of the arguments with `change` applied to each tensor spec. Keys are visited in sorted order."""
    if is_spec(value) and len(path) > 1:  # at depth 1 it is `kwargs` itself, which may have a key `shape`
        return change(value, path)
    if isinstance(value, Mapping):
        return {name: map_specs(value[name], change, (*path, name)) for name in sorted(value)}
    if isinstance(value, list):
        return [map_specs(item, change, (*path, index)) for index, item in enumerate(value)]
    return value


def operand_name(path: KeyPath) -> str:
    """The name of the tensor at `path`, such as `args[0]`."""
    return f"{path[0]}{''.join(f'[{step!r}]' for step in path[1:])}"


def _workload(params: Json) -> Workload:
    operands: dict[str, Operand] = {}

    def collect(spec: Any, path: KeyPath) -> None:
        operands[operand_name(path)] = Operand(TensorSpec.of(spec), takes_layout=not operands)

    map_specs(params, collect)
    return Workload(operands, output=None)


def refuse_ambiguous(value: Any, path: KeyPath = ()) -> None:
    """A kernel would take the text `no` for true. Tensor specs have parsers of their own."""
    if isinstance(value, AmbiguousText):
        remedy = f"write {value.meant}, or put it in quotes"
        raise Invalid(f"{value} would reach the kernel as text; {remedy}", *path)
    if isinstance(value, Mapping | list) and not (is_spec(value) and len(path) > 1):
        for step, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            refuse_ambiguous(item, (*path, step))


class OpWithArgs(Op):
    def parse(self, given: Mapping[str, Any], describe: DescribeFile = no_files) -> Json:
        def canonical(spec: Any, path: KeyPath) -> Json:
            with within(*path):
                return parse_spec(spec, describe).canonical()

        refuse_ambiguous(given)
        return dict(map_specs({"args": [], "kwargs": {}, **given}, canonical))

    def label(self, params: Json) -> str:
        shown = map_specs(params, lambda spec, _: TensorSpec.of(spec))
        words = [_text(arg) for arg in shown["args"]]
        words += [f"{name}={_text(value)}" for name, value in shown["kwargs"].items()]
        called = " ".join(params[key] for key in ("module", "step", "optimizer") if key in params)
        return f"{called}({', '.join(words)})" if called else ", ".join(words)


def _text(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_text, value))}]"
    return str(value) if isinstance(value, TensorSpec | str) else json.dumps(value, default=str)


CUSTOM = OpWithArgs(
    "custom",
    {"args": Param(list, None, []), "kwargs": Param(dict, None, {})},
    _workload,
)
OPS = (CUSTOM,)
