"""What a call in the user's own process can reach through Python, kept so that it can be put back."""

import functools
import operator
import random
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from types import (
    BuiltinMethodType,
    CellType,
    CodeType,
    FunctionType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
)
from typing import Any

import torch
from torch import Tensor

from bench.worker.placement.buffers import holds, refill

# Their objects lead to the whole process, and what they keep is their own business.
_LIBRARIES = sys.stdlib_module_names | {
    "torch",
    "numpy",
    "_pytest",
    "pytest_benchmark",
    "bench",
    "pybind11_builtins",
}
_RECORDS = (
    "types",
    "argparse",
    "collections",
    "queue",
    "unittest.mock",
    "torch.optim",
    "torch.amp",
)  # but for these
_INSTALLED = {"site-packages", "dist-packages"}
_UNCOPYABLE = Iterator, random.Random, torch.Generator, torch.ScriptObject
_ABSENT = object()

Named = Iterable[tuple[str, Any]]


class ReachableState:
    """It follows attributes, containers, closures, and the globals that the code names."""

    def __init__(self, roots: Named) -> None:
        self.uncopyable: Any = None  # an object with a state that cannot be put back, such as a file
        self.tensors: list[tuple[str, Tensor]] = []
        self._arrays: list[tuple[str, Any, Any]] = []
        self._caches: list[tuple[str, Any, int]] = []  # whose new entries are seen, and stay
        self._containers: list[tuple[str, Any, list[Any]]] = []
        self._attributes: dict[tuple[int, str], tuple[Any, str, Any]] = {}
        self._values: list[tuple[Tensor, Tensor, Any, int]] = []
        seen, waiting = {}, deque(roots)
        while waiting:
            name, value = waiting.popleft()
            if id(value) not in seen and not isinstance(value, str | bytes | int | float | None):
                seen[id(value)] = value
                waiting += self._keep(name, value)

    def copy_tensors(self) -> None:
        """Apart from the search, so that the caller can first see whether they fit in memory."""
        self._values = [(t.data, t.detach().clone(), _grad(t), _version(t)) for _, t in self.tensors]

    def changes(self) -> Iterator[str]:
        """The names of what has been written to."""
        for (name, tensor), (_, values, grad, version) in zip(self.tensors, self._values, strict=True):
            if _version(tensor) != version or _grad(tensor) is not grad or not holds(tensor, values):
                yield name
        yield from (name for name, array, values in self._arrays if array.tobytes() != values.tobytes())
        yield from (name for name, cache, misses in self._caches if cache.cache_info().misses != misses)
        yield from (name for name, held, items in self._containers if not _are_same(_items(held), items))
        yield from (
            name for owner, name, value in self._attributes.values() if _own(owner, name) is not value
        )

    def restore(self) -> None:
        for (_, tensor), (memory, values, grad, _) in zip(self.tensors, self._values, strict=True):
            with torch.inference_mode(tensor.is_inference()):
                if tensor.dtype != values.dtype or not holds(tensor, values):
                    tensor.data = refill(memory, values)
            if _grad(tensor) is not grad:
                tensor.grad = grad
        for _, array, values in self._arrays:
            array[...] = values
        for _, container, items in self._containers:
            if not _are_same(_items(container), items):
                container.clear()
                if isinstance(container, dict):
                    for key, value in zip(items[::2], items[1::2], strict=True):
                        container[key] = value
                else:
                    (container.update if isinstance(container, set) else container.extend)(items)
        for owner, name, value in self._attributes.values():
            # A submodule that was imported meanwhile stays, since nothing would import it again.
            if (present := _own(owner, name)) is not value and not isinstance(present, ModuleType):
                _set(owner, name, value)

    def _keep(self, name: str, value: Any) -> Iterator[tuple[str, Any]]:
        """Gives what the value leads to."""
        kind = type(value)
        if isinstance(value, _UNCOPYABLE) or kind.__module__.startswith("numpy.random"):
            self.uncopyable = value
        elif isinstance(value, Tensor):
            if value.is_nested or kind.__torch_dispatch__ is not Tensor.__torch_dispatch__:
                self.uncopyable = value
            elif not (value.is_meta or torch.nn.parameter.is_lazy(value)):
                self.tensors.append((name, value))
                yield f"{name}.grad", _grad(value)
        elif (kind.__module__, kind.__name__) == ("numpy", "ndarray"):
            self._arrays += [(name, value, value.copy())] if value.flags.writeable else []
        elif isinstance(value, dict | list | set | deque | tuple | frozenset):
            self._containers.append((name, value, _items(value)))
            pairs = value.items() if isinstance(value, dict) else enumerate(value)
            yield from ((key if isinstance(key, str) else name, item) for key, item in pairs)
        elif isinstance(value, MethodType | BuiltinMethodType | staticmethod | classmethod | property):
            yield from ((name, getattr(value, part, None)) for part in ("__self__", "__func__", "fget"))
        elif isinstance(value, functools.partial):
            yield name, (value.func, value.args, value.keywords)
        elif isinstance(value, FunctionType):
            yield from self._keep_function(value)
        elif isinstance(value, type):
            # An installed class's methods lead to all of its package. Its instances' attributes are kept.
            file = getattr(sys.modules.get(value.__module__), "__file__", None) or ""
            if not (_is_library(value.__module__) or _INSTALLED & {*Path(file).parts}):
                yield from self._keep_attributes(value, [n for n in vars(value) if n != "__slotnames__"])
                yield name, value.__bases__
        elif isinstance(value, torch.nn.Module) or not _is_library(kind.__module__) or _is_record(value):
            yield from self._keep_object(name, value)
        elif kind.__module__ == "functools":  # a cache, or another wrapper
            self._caches += [(name, value, value.cache_info().misses)] if hasattr(value, "cache_info") else []
            yield name, getattr(value, "__wrapped__", None)

    def _keep_object(self, name: str, value: Any) -> Iterator[tuple[str, Any]]:
        members = (vars(kind).items() for kind in type(value).__mro__ if "__slots__" in vars(kind))
        slots = [slot for each in members for slot, kind in each if isinstance(kind, MemberDescriptorType)]
        if not (hasattr(value, "__dict__") or hasattr(value, "__slots__") or callable(value)):
            self.uncopyable = value  # an extension's
        yield from self._keep_attributes(value, slots)
        yield name, getattr(value, "__dict__", None)
        yield name, type(value)

    def _keep_function(self, function: FunctionType) -> Iterator[tuple[str, Any]]:
        if _is_library(function.__globals__.get("__name__")):
            yield function.__name__, getattr(function, "__wrapped__", None)
            return
        yield function.__name__, (vars(function), function.__defaults__, function.__kwdefaults__)
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
            self._attributes[id(cell), name] = cell, name, _own(cell, name)
            yield name, _own(cell, name)
        names, namespaces = _names_in(function.__code__), [function.__globals__]
        for namespace in namespaces:  # which grows by the modules that the code names, as in `state.calls`
            named = names if namespace is function.__globals__ else names & namespace.keys()
            for name, value in self._keep_attributes(namespace, named):
                is_users = isinstance(value, ModuleType) and not _is_library(value.__name__)
                if is_users and not any(vars(value) is each for each in namespaces):
                    namespaces.append(vars(value))
                yield name, value

    def _keep_attributes(self, owner: Any, names: Iterable[str]) -> Iterator[tuple[str, Any]]:
        for name in names:
            self._attributes[id(owner), name] = owner, name, _own(owner, name)
            yield name, _own(owner, name)


def _is_library(module: object) -> bool:
    return str(module).partition(".")[0] in _LIBRARIES


def _is_record(value: Any) -> bool:
    return hasattr(value, "__dict__") and any(
        kind.__module__.startswith(_RECORDS) for kind in type(value).__mro__
    )


def _names_in(code: CodeType) -> set[str]:
    inner = (_names_in(each) for each in code.co_consts if isinstance(each, CodeType))
    return set(code.co_names).union(*inner)


def _own(owner: Any, name: str) -> Any:
    """A variable of a namespace, a class, a closure or an object with slots."""
    if isinstance(owner, dict | type):
        return (owner if isinstance(owner, dict) else vars(owner)).get(name, _ABSENT)
    with suppress(AttributeError, ValueError):  # it has no value yet
        return owner.cell_contents if isinstance(owner, CellType) else getattr(owner, name)
    return _ABSENT


def _set(owner: Any, name: str, value: Any) -> None:
    name = "cell_contents" if isinstance(owner, CellType) else name
    if isinstance(owner, dict):
        owner.pop(name) if value is _ABSENT else owner.update({name: value})
    else:
        delattr(owner, name) if value is _ABSENT else setattr(owner, name, value)


def _items(container: Any) -> list[Any]:
    is_dict = isinstance(container, dict)
    return [each for pair in container.items() for each in pair] if is_dict else list(container)


def _are_same(left: list[Any], right: list[Any]) -> bool:
    return len(left) == len(right) and all(map(operator.is_, left, right))


def _grad(tensor: Tensor) -> Tensor | None:
    return tensor.grad if tensor.is_leaf else None


def _version(tensor: Tensor) -> int:
    return 0 if tensor.is_inference() else tensor._version
