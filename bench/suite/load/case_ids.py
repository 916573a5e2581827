"""A case's id. It depends on what is measured, and not on how the suite spells it or where the suite is."""

from functools import partial
from pathlib import PureWindowsPath

from bench.catalog.axes import non_default_axes
from bench.catalog.op import Op
from bench.catalog.ops.model import hf_parts
from bench.catalog.tensor_specs import without_file_keys
from bench.records import Code
from bench.serialisation import Json, digest


def point_digest(
    suite: str, name: str, op: Op, params: Json, code: Code, cold: bool, variation: str | None = None
) -> str:
    """The part of the id that the cases at one point of a matrix share: all but the axes."""
    functions = {"call": code.call, "setup": code.setup}
    named: Json = {role: _without_folder(function) for role, function in functions.items() if function}
    if op.name == "model" and str(code.call).startswith("hf:"):
        # Stored cases of hf:NAME ran without the task's head, so their ids go with the name that still does.
        named["call"] = named["call"].removesuffix(".AutoModel")
        named |= {} if hf_parts(str(code.call)[3:])[1] or "module" in params else {"head": True}
    cpp_files = {"sources": code.sources, "library": code.library}
    named |= {key: [_file_name(name) for name in names] for key, names in cpp_files.items() if names}
    settings = {"cflags": code.cflags, "kwargs": code.kwargs, "cold": cold, "variation": variation}
    named |= {key: value for key, value in settings.items() if value}
    # A data file counts by its content alone. `kwargs` is not a tensor spec, whatever its keys are called.
    by_content = partial(without_file_keys, names=("file", "entries", "shape"))
    values = {
        key: {k: by_content(v) for k, v in value.items()} if key == "kwargs" else by_content(value)
        for key, value in op.non_defaults(params).items()
    }
    return digest([suite, name, op.name, values, named])


def case_id(point: str, axes: Json, rival: str | None = None) -> str:
    """`rival` is given only to tell the case from a rival that makes the same call in the same way."""
    return digest([point, non_default_axes(axes), *[rival] * bool(rival)])


def _without_folder(function: str) -> str:
    if not function.rpartition(":")[0].lower().endswith(".py"):
        return function.replace(":", ".")  # package.module:function is package.module.function
    return _file_name(function)


def _file_name(name: str) -> str:
    path = PureWindowsPath(name)  # it recognises both Windows and POSIX roots
    return path.name if path.root or name.startswith("~") else name
