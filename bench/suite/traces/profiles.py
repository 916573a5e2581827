"""torch.profiler's Chrome trace and execution trace.

Neither lists its events in the order of their nesting. They are sorted in a temporary database, on disk, so
that memory does not grow with their number.
"""

import re
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from bench.errors import UnreadableInput
from bench.serialisation import Json
from bench.suite.traces.call_trees import UNKNOWN, Made, Trace, tensor

# Other events, such as autograd's nodes and the user's own labels, only enclose operators.
_OPERATOR = re.compile(r"(?!(autograd|torch|profiler)::)\w+::\w+|triton_\w+", re.ASCII)
_ON_CPU, _ON_GPU = ("cpu_op", "operator"), ("kernel", "gpu_memcpy", "gpu_memset", "memcpy", "memset")
_UNLAUNCHED = {"name": "GPU kernels outside any operator", "args": [], "kwargs": {}}
_C_TYPES = {
    "float": "float32",
    "double": "float64",
    "c10::Half": "float16",
    "c10::BFloat16": "bfloat16",
    **dict.fromkeys(("long int", "long", "long long", "long long int", "__int64"), "int64"),
    **dict.fromkeys(("short int", "short"), "int16"),
    "int": "int32",
    "signed char": "int8",
    "unsigned char": "uint8",
}
_WORDS = {"True": True, "False": False}
_CACHED_OPERATORS = 2**14  # more than a step has, so that each is converted once


def read_chrome_trace(events: Iterable[Any]) -> Trace:
    trace = Trace()
    known: dict[str, int] = {}

    def row(event: Json) -> tuple[Any, ...] | None:
        kind, name = str(event.get("cat")).lower(), event.get("name")
        if event.get("ph") != "X" or not (kind in _ON_GPU or (kind in _ON_CPU and _is_operator(name))):
            return None
        given = {key.lower(): value for key, value in event.get("args", {}).items()}
        start, length = _ns(event["ts"]), _ns(event["dur"])
        if kind in _ON_GPU:
            return None, 0, length, None, given.get("external id")
        inputs = [given.get(key) for key in ("input type", "input dims", "input strides", "concrete inputs")]
        if (operator := known.get(key := repr((name, inputs)))) is None:
            if len(known) == _CACHED_OPERATORS:
                known.clear()
            operator = known[key] = trace.operator(_chrome_operator(str(name), *inputs))
        return f"{event.get('pid')} {event.get('tid')}", start, length, operator, given.get("external id")

    with _table("thread, start, length, operator, id", events, row) as database:
        database.execute("CREATE TABLE kernels (id PRIMARY KEY, length)")
        database.execute(
            "INSERT INTO kernels SELECT id, sum(length) FROM events WHERE operator IS NULL GROUP BY id"
        )
        (on_gpu,) = database.execute("SELECT total(length) FROM kernels").fetchone()
        trace.share_of = "GPU's time" if on_gpu else "time spent in ops"
        ordered = database.execute(
            "SELECT thread, start, events.length, operator, ifnull(kernels.length, 0) "
            "FROM events LEFT JOIN kernels USING (id) WHERE operator IS NOT NULL "
            "ORDER BY thread, start, events.length DESC, events.rowid"
        )
        launched = _nest_by_time(trace, ordered, bool(on_gpu))
    if on_gpu > launched:  # as by a CUDA graph
        trace.outermost[trace.call(trace.operator(_UNLAUNCHED), Counter(), int(on_gpu - launched))] += 1
    return trace


def _ns(microseconds: Any) -> int:
    """A time since 1970 has more digits than a float holds, and the parser keeps them all."""
    return int((float(microseconds) if isinstance(microseconds, str) else microseconds) * 1000)


@dataclass
class _Running:
    thread: str
    end: int
    operator: int
    time_ns: int
    inner: Made = field(default_factory=Counter)


def _nest_by_time(trace: Trace, events: Iterable[tuple[str, int, int, int, int]], on_gpu: bool) -> int:
    """Returns the time of the outermost calls. On a GPU, a call's time is that of the kernels below it."""
    running: list[_Running] = []

    def finish() -> int:
        done = running.pop()
        call = trace.call(done.operator, done.inner, done.time_ns)
        (running[-1].inner if running else trace.outermost)[call] += 1
        if running and on_gpu:
            running[-1].time_ns += done.time_ns
        return 0 if running else done.time_ns

    total = 0
    for thread, start, length, operator, kernels_ns in events:
        while running and (running[-1].thread != thread or running[-1].end <= start):
            total += finish()
        running.append(_Running(thread, start + length, operator, kernels_ns if on_gpu else length))
    while running:
        total += finish()
    return total


def _chrome_operator(name: str, types: Any, shapes: Any, strides: Any, texts: Any) -> Json:
    if types is None or shapes is None:
        return {"name": name}
    missing = [None] * len(types)
    given = zip(types, shapes, strides or missing, texts or missing, strict=True)
    return {"name": name, "args": [_chrome_argument(*each) for each in given], "kwargs": {}}


def _chrome_argument(kind: str, shape: Any, strides: Any, text: str | None) -> Any:
    if kind == "TensorList":  # the profiler records no sizes for a list of more than 30
        members = zip(shape, strides or [None] * len(shape), strict=True)
        return [tensor(sizes, None, steps) for sizes, steps in members] or UNKNOWN
    if text and (kind in ("Scalar", "ScalarList") or not shape):
        return _literal(text)
    if kind in ("Scalar", "ScalarList", "GenericList"):
        return UNKNOWN
    return tensor(shape, _dtype(kind), strides) if kind else None  # None also stands for text and devices


def _literal(text: str) -> Any:
    if text.startswith("["):
        return [_literal(item.strip()) for item in text.strip("[]").split(",") if item.strip()]
    try:
        return _WORDS[text] if text in _WORDS else int(text) if text.lstrip("-").isdecimal() else float(text)
    except ValueError:
        return UNKNOWN


def read_execution_trace(nodes: Iterable[Any]) -> Trace:
    trace = Trace()

    def row(node: Json) -> tuple[Any, ...]:
        operator = trace.operator(_node_operator(node)) if _is_operator(node["name"]) else None
        parent = node.get("ctrl_deps", node.get("parent"))
        parent = next(iter(parent), None) if isinstance(parent, list) else parent
        return int(node["id"]), int(parent or 0), operator

    made_by: dict[int, Made] = defaultdict(Counter)
    with _table("id, parent, operator", nodes, row) as database:
        # A node is numbered when it starts, so each comes here after all that it has made.
        for node, parent, operator in database.execute("SELECT * FROM events ORDER BY id DESC"):
            inner = made_by.pop(node, Counter())
            made_by[parent].update(inner if operator is None else [trace.call(operator, inner)])
    trace.outermost = sum(made_by.values(), Counter())
    return trace


def _node_operator(node: Json) -> Json:
    if isinstance(given := node["inputs"], list):  # before version 1.0.2 of the format
        given = {"values": given, "shapes": node["input_shapes"], "types": node["input_types"]}
    schemas = (each["value"] for each in node.get("attrs", ()) if each["name"] == "op_schema")
    overload = next(schemas, node.get("op_schema", "")).partition("(")[0].partition(".")[2]
    args = _node_values(given["types"], given["values"], given["shapes"], given.get("strides"))
    return {"name": node["name"], "overload": overload or "default", "args": args, "kwargs": {}}


def _node_values(types: list[str], values: Any, shapes: Any, strides: Any) -> list[Any]:
    given = zip(types, values, shapes, strides or [None] * len(types), strict=True)
    return [_node_value(*each) for each in given]


def _node_value(kind: str, value: Any, shape: Any, strides: Any) -> Any:
    if kind.startswith("GenericList["):
        types = [each for each in kind.removeprefix("GenericList[")[:-1].split(",") if each]
        return _node_values(types, value, shape, strides) if len(types) == len(value) else UNKNOWN
    if kind in ("None", "Device", "Generator") or kind.startswith("Tensor(nullptr"):
        return None
    if kind.startswith("Tensor("):
        return tensor(shape, _dtype(kind.removeprefix("Tensor(")[:-1]), strides)
    convert = {"Int": int, "Double": float, "Bool": bool, "String": str}.get(kind)
    return convert(value) if convert else UNKNOWN


def _dtype(c_type: str) -> str:
    return _C_TYPES.get(c_type, c_type.removeprefix("c10::").lower())


@lru_cache(_CACHED_OPERATORS)
def _is_operator(name: object) -> bool:
    return isinstance(name, str) and bool(_OPERATOR.fullmatch(name))


@contextmanager
def _table(
    columns: str, events: Iterable[Any], row: Callable[[Json], tuple[Any, ...] | None]
) -> Iterator[sqlite3.Connection]:
    """A database with the table `events`, which has each event's row."""
    number = 0

    def rows() -> Iterator[tuple[Any, ...]]:
        nonlocal number
        for event in events:
            number += 1
            if found := row(event):
                yield found

    with closing(sqlite3.connect("")) as database:
        database.execute(f"CREATE TABLE events ({columns})")
        try:
            marks = ", ".join("?" * len(columns.split()))
            database.executemany(f"INSERT INTO events VALUES ({marks})", rows())
            yield database
        except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise UnreadableInput(f"its event {number:,} is not as torch writes one: {cause}") from None
        except sqlite3.Error as error:
            raise UnreadableInput(f"its events cannot be sorted in a temporary file: {error}") from None
