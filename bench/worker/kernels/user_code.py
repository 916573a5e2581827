"""Loads the callables that a suite names."""

import ast
import importlib
import importlib.util
import pkgutil
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

from bench import wording
from bench.catalog.ops.model import HUBS
from bench.records import CaseFailure, Code, resolve_path
from bench.serialisation import Json, digest
from bench.worker.kernels.call_source import source
from bench.worker.process.error_messages import describe


@contextmanager
def importable(code: Code) -> Iterator[None]:
    """Puts the suite's folder on the path, as pytest does for a conftest.py, and runs its `imports`."""
    before = list(sys.path)
    # A hub's model has no code there, and transformers would take a kernels.py for a package of its own.
    if code.imports or (code.call or "").partition(":")[0] not in HUBS:
        sys.path.insert(0, code.root)
    try:
        for name in code.imports:
            with loading(name):
                if name.endswith(".py"):
                    _module_at(resolve_path(code.root, name))
                else:
                    importlib.import_module(name)
        yield
    finally:
        sys.path[:] = before


def load_function(
    name: str, root: str, constants: Json | None = None, names_from: str | None = None
) -> Callable[..., Any]:
    """`constants` replace what a file assigns to those names at its top level.

    The file starts with the top-level names of the file `names_from`, which it cannot change for that file.
    """
    place, colon, attributes = name.rpartition(":")
    with loading(name):
        found: Any
        if place.lower().endswith(".py"):
            base = _module_at(resolve_path(root, names_from), constants) if names_from else None
            found = _module_at(resolve_path(root, place), constants, base)
        else:
            place, _, attributes = (place, colon, attributes) if colon else name.rpartition(".")
            found = pkgutil.resolve_name(place)
        for attribute in attributes.split("."):
            if not hasattr(found, attribute):
                public = [each for each in dir(found) if not each.startswith("_")]
                raise CaseFailure(
                    "error", f"{place} has no {attribute!r}{wording.suggestion(attribute, public)}"
                )
            found = getattr(found, attribute)
    if not callable(found):
        raise CaseFailure("error", f"{name} is a {type(found).__name__}, which cannot be called")
    return found  # type: ignore[no-any-return]


@contextmanager
def loading(name: str) -> Iterator[None]:
    try:
        yield
    except CaseFailure:
        raise
    except Exception as error:
        raise CaseFailure("error", f"cannot load {name}: {describe(error)}") from error


def _assigned_by(statement: ast.stmt) -> list[str]:
    nodes = ast.walk(statement) if isinstance(statement, ast.Assign | ast.AnnAssign) else ()
    return [node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]


def assigned_names(path: Path) -> list[str]:
    with loading(path.name):
        return [
            name for statement in ast.parse(path.read_bytes(), path).body for name in _assigned_by(statement)
        ]


def _with_constants(path: Path, constants: Json) -> ast.Module:
    """Each is assigned again straight after the file assigns it, so that what is derived from it follows."""
    tree = ast.parse(path.read_bytes(), path)
    statements, tree.body = tree.body, []
    for statement in statements:
        names = [name for name in _assigned_by(statement) if name in constants]
        tree.body += [statement, *ast.parse("\n".join(f"{n} = {source(constants[n])}" for n in names)).body]
    return tree


def _module_at(path: Path, constants: Json | None = None, base: ModuleType | None = None) -> ModuleType:
    """Imports a file once a process, under a unique name, since two suites may each have a kernels.py."""
    path = path.resolve()
    name = f"{path.stem.replace('.', '_')}_{digest([str(path), constants] if constants else str(path), 8)}"
    sys.path.insert(1, str(path.parent))
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        vars(module).update((k, v) for k, v in vars(base or module).items() if not k.startswith("__"))
        try:
            # Compiled from the source: a cached .pyc would hide an edit made within the same second.
            code = _with_constants(path, constants) if constants else path.read_bytes()
            exec(compile(code, path, "exec", dont_inherit=True), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def versions(code: Code) -> tuple[str, ...]:
    """The versions of the packages that a case's code comes from, where they have one."""
    named = (name for name in (*code.imports, code.call or "") if ".py" not in name)
    packages = dict.fromkeys(re.split("[.:]", name)[0] for name in named)
    found = {
        name: getattr(sys.modules.get(name), "__version__", None) for name in packages if name != "torch"
    }
    return tuple(f"{name} {version}" for name, version in found.items() if version)
