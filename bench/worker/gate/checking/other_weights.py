"""Other values for the weights that start as one constant, such as a norm's ones and zeros.

A solution that ignores a random weight is wrong at once. One that ignores a constant may not be.
"""

import gc
import math
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from types import FunctionType, ModuleType
from typing import Any

import torch
from torch import Tensor
from torch.nn import Module, ModuleList

from bench.worker.inputs import random_values
from bench.worker.inputs.disk_cache import memory_of
from bench.worker.inputs.input_values import Tensors
from bench.worker.inputs.varied_values import is_constant
from bench.worker.placement.buffers import refill

_STATISTICS = "running_mean", "running_var"
_PLAIN_TYPES = "builtins", "collections", "functools", "torch"  # packages whose objects hide no weights


class OtherWeights:
    """A weight is matched by its name, or else by its size and value, which others may share."""

    def __init__(
        self,
        reference: Callable[[], Sequence[Any]],
        kernel: Sequence[Any],
        shared: bool = False,
        fixed: bool = False,
    ) -> None:
        """Each is the callable and any modules among its arguments.

        With `shared`, the kernel may read the reference's own weights, as a closure can. With `fixed`, it
        runs on copies of its weights, which cannot be changed.
        """
        self._make_reference, self._kernel, self._is_shared = reference, kernel, shared
        self.are_fixed = fixed
        self._originals: list[tuple[Tensor, float]] = []

    @cached_property
    def _reference(self) -> Module:
        return as_one_module(self._make_reference())

    @cached_property
    def _wanted(self) -> Tensors:
        """The reference's. A constant that is not learnt, such as a mask, is part of the function."""
        found = {}
        for name, owner, tensor in _tensors(self._reference):
            is_weight = tensor.requires_grad or name.endswith(_STATISTICS) or "Norm" in type(owner).__name__
            if is_weight and _likeness(tensor):
                found[name] = tensor
        return found

    @cached_property
    def _held(self) -> Tensors:
        """The kernel's that are like one of those."""
        kinds = set(map(_likeness, self._wanted.values()))
        tensors = _tensors(as_one_module(self._kernel)) if kinds else ()
        return {name: tensor for name, _, tensor in tensors if _likeness(tensor) in kinds}

    @cached_property
    def sources(self) -> dict[str, str]:
        """For each of the reference's weights, the one whose other values it takes."""
        first: dict[Any, str] = {}
        return {
            name: name if self._is_named_alike(name) else first.setdefault(_likeness(tensor), name)
            for name, tensor in self._wanted.items()
        }

    @property
    def places(self) -> list[int]:
        """Those of the sources among the weights, which stay the same if a model renames them."""
        places = {name: place for place, name in enumerate(self.sources)}
        return [places[source] for source in self.sources.values()]

    def draw(self) -> Tensors:
        """By the reference's names. A constant keeps its sign and stays below itself, as a variance must."""
        drawn = {}
        for name, place in dict(zip(self.sources.values(), self.places, strict=True)).items():
            weight = self._wanted[name]
            uniform = torch.rand(weight.numel(), generator=random_values.generator("weights", place))
            constant, terms = _value(weight), weight[0].numel() if weight.dim() else 1
            values = constant * (1 - uniform / 2) if constant else (uniform - 0.5) / math.sqrt(terms)
            drawn[name] = values.to(weight.dtype)
        self._targets = [(self._wanted[name], name) for name in self.sources if self._is_shared]
        spare = {_likeness(self._wanted[n]): n for n in self.sources if not self._is_named_alike(n)}
        for name, tensor in self._held.items():
            if source := name if self._is_named_alike(name) else spare.get(_likeness(tensor)):
                self._targets.append((tensor, source))
        return {name: drawn[source] for name, source in self.sources.items()}

    def load(self, values: Tensors) -> None:
        """Gives the kernel these weights from `draw`, or with none its own."""
        _restore(self._originals)
        self._originals = _replace([(t, values[name]) for t, name in self._targets]) if values else []

    def are_unmatched(self) -> bool:
        """Whether the kernel may hold its weights in another form: folded, packed or out of sight."""
        self.load({})
        wanted, held = (Counter(map(_likeness, group.values())) for group in (self._wanted, self._held))
        own, known = _reachable(self._kernel), _reachable([self._reference])
        scalars = {_value(tensor) for tensor in self._wanted.values() if tensor.numel() == 1}
        attributes = (value for each in own if isinstance(each, Module) for value in vars(each).values())
        return (
            any(count != wanted[kind] for kind, count in held.items())
            or bool(_contents(own) - _contents(known))
            or any(type(value) is float and any(_is_near(value, s) for s in scalars) for value in attributes)
            or (not held and any(map(_is_opaque, own)))
        )

    def _is_named_alike(self, name: str) -> bool:
        is_in_both = name in self._held and name in self._wanted
        return is_in_both and _likeness(self._held[name]) == _likeness(self._wanted[name])


def as_one_module(callables: Iterable[Any]) -> Module:
    owners = (getattr(each, "__self__", each) for each in callables)
    return ModuleList(owner if isinstance(owner, Module) else Module() for owner in owners)


@contextmanager
def lent(values: Tensors, copies: Iterable[Module]) -> Iterator[None]:
    """Gives these weights to copies of the reference, which hold their own again afterwards."""
    tensors = ((name, tensor) for copy in copies for name, _, tensor in _tensors(copy))
    originals = _replace([(tensor, values[name]) for name, tensor in tensors if name in values])
    try:
        yield
    finally:
        _restore(originals)


def _tensors(model: Module) -> Iterator[tuple[str, Module, Tensor]]:
    """Parameters and buffers, without the statistics that each call updates."""
    for fqn, owner in model.named_modules():
        for name, tensor in (*owner.named_parameters(fqn, False), *owner.named_buffers(fqn, False)):
            if not (owner.training and name.endswith(_STATISTICS)):
                yield name, owner, tensor


def _likeness(tensor: Tensor) -> tuple[int, float] | None:
    """The size and the value of a constant."""
    if torch.nn.parameter.is_lazy(tensor) or tensor.layout != torch.strided or not tensor.is_floating_point():
        return None
    return (tensor.numel(), _value(tensor)) if tensor.numel() == 1 or is_constant(tensor.detach()) else None


def _value(constant: Tensor) -> float:
    return float(constant.detach()[(0,) * constant.dim()])


def _is_near(number: float, weight: float) -> bool:
    return math.isclose(number, weight, rel_tol=torch.finfo(torch.bfloat16).eps)


def _replace(pairs: list[tuple[Tensor, Tensor]]) -> list[tuple[Tensor, float]]:
    """Gives each tensor with the constant that it held."""
    originals = [(tensor, _value(tensor)) for tensor, _ in pairs]
    for tensor, values in pairs:
        with torch.inference_mode(tensor.is_inference()):
            refill(tensor, values.view(tensor.shape).to(tensor.dtype))
    return originals


def _restore(originals: list[tuple[Tensor, float]]) -> None:
    _replace([(t, torch.full([t.numel()], value, dtype=torch.float64)) for t, value in originals])


def _reachable(roots: Iterable[Any]) -> list[Any]:
    """What these callables hold: attributes, closures, and the globals that their code names."""
    found: dict[int, Any] = {}
    waiting = list(roots)
    while waiting:
        if id(value := waiting.pop()) in found or isinstance(value, type | ModuleType):
            continue
        found[id(value)] = value
        if isinstance(value, FunctionType):
            if not value.__globals__.get("__name__", "").startswith("torch."):
                waiting += map(value.__globals__.get, value.__code__.co_names)
            waiting += [value.__closure__, value.__defaults__]
        elif not isinstance(value, Tensor):
            waiting += gc.get_referents(value)
            waiting += [vars(type(value)).get("forward")] * isinstance(value, Module)
    return list(found.values())


def _contents(held: list[Any]) -> Counter[int]:
    """A checksum of each tensor, without the statistics and counters that each call updates."""
    training = (each for each in held if isinstance(each, Module) and each.training)
    updated = {id(getattr(owner, name, None)) for owner in training for name in _STATISTICS}
    tensors = (t.detach() for t in held if isinstance(t, Tensor) and id(t) not in updated and t.numel())
    dense = (t.to_dense().cpu().contiguous() for t in tensors if t.dim() or t.is_floating_point())
    return Counter(zlib.crc32(memory_of(tensor)) for tensor in dense)


def _is_opaque(value: Any) -> bool:
    if isinstance(value, torch.ScriptObject | torch.ScriptModule):
        return True
    return not isinstance(value, Module) and type(value).__module__.partition(".")[0] not in _PLAIN_TYPES
