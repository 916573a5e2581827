"""operatorbench's logs: `Operator: aten.NAME.OVERLOAD`, then `cnt: N, (ARGS, KWARGS)` for each call."""

import ast
import math
import re
from collections import Counter
from functools import partial
from typing import Any, TextIO

from bench.errors import UnreadableInput
from bench.suite.traces.call_trees import UNKNOWN, Trace, tensor

MAX_LINE = 2**20  # characters: a list of 20,000 tensors

OPERATOR = re.compile(r"Operator\s*:\s*(?:torch\.ops\.)?(\w+)\.(\w+)(?:\.(\w+))?", re.ASCII)
_CALL = re.compile(r"cnt\s*:\s*(\d{1,15})\s*,\s*(.*)", re.ASCII)
_DTYPES = {
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"u{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
    **{f"c{bits}": f"complex{bits}" for bits in (32, 64, 128)},
    "bf16": "bfloat16",
    "b8": "bool",
}
_NAMES = {"inf": math.inf, "nan": math.nan} | {short: f"torch.{name}" for short, name in _DTYPES.items()}


def read_log(file: TextIO) -> Trace:
    trace, called = Trace(), None
    for number, line in enumerate(iter(partial(file.readline, MAX_LINE), ""), 1):
        try:
            if len(line) == MAX_LINE:
                raise ValueError(f"it has over {MAX_LINE:,} characters")
            if found := OPERATOR.fullmatch(line := line.strip()):
                called = {"name": f"{found[1]}::{found[2]}", "overload": found[3], "has_numbers": True}
            elif called and (found := _CALL.fullmatch(line)):
                operator, count = trace.operator(called | _arguments(found[2])), int(found[1])
                trace.outermost[trace.call(operator, Counter(), count=count)] += count
            elif line.startswith("cnt") or (called and line and not line.startswith("#")):
                raise ValueError("expected `Operator: aten.NAME`, and then lines of `cnt: N, (ARGS, KWARGS)`")
        except (ValueError, SyntaxError, RecursionError, MemoryError) as error:
            cause = error.msg if isinstance(error, SyntaxError) else str(error) or "it is nested too deeply"
            raise UnreadableInput(f"line {number}: {cause}") from None
    return trace


def _arguments(text: str) -> dict[str, Any]:
    match _value(ast.parse(text, mode="eval").body):
        case [list(args), dict(kwargs)]:
            return {"args": args, "kwargs": kwargs}
    raise ValueError("expected (ARGS, KWARGS) after the count")


def _value(node: ast.expr) -> Any:
    match node:
        case ast.Constant(None | bool() | int() | float() | str() as value):
            return value
        case ast.UnaryOp(ast.USub(), operand) if isinstance(number := _value(operand), int | float):
            return -number
        case ast.Name(name) if name in _NAMES:
            return _NAMES[name]
        case ast.Attribute(ast.Name("torch"), name):
            return f"torch.{name}"
        case ast.List(items) | ast.Tuple(items):
            return list(map(_value, items))
        case ast.Dict(keys, values) if all(isinstance(key, ast.Constant) for key in keys):
            return {str(key and _value(key)): _value(value) for key, value in zip(keys, values, strict=True)}
        case ast.Call(ast.Name("T"), [sizes, dtype, *rest], named):
            given = [*rest, *(each.value for each in named if each.arg == "stride")]
            shape = tensor(_value(sizes), None, None)["shape"]
            contiguous = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
            strides = (given and _value(given[0])) or contiguous
            return tensor(shape, str(_value(dtype)).removeprefix("torch."), strides)
    return UNKNOWN
