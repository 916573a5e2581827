"""The fully qualified names (FQNs) of a model's modules and tensors, and patterns that select them."""

import re
from collections import defaultdict
from collections.abc import Iterable
from difflib import get_close_matches
from fnmatch import fnmatchcase
from itertools import accumulate

import torch

from bench.catalog.ops.model import ROOT
from bench.records import CaseFailure
from bench.worker.kernels.models.loading import base_prefix

SUGGESTIONS = 3  # names offered for one that does not exist
_PARAMETRISED = re.compile(r"(?:^|(?<=\.))parametrizations\.(\w+)(?:\.original\d*)?$")


class QualifiedNames:
    """Looks up the FQNs of a module or tensor. One that is shared has several, in the model's order."""

    def __init__(self, model: torch.nn.Module, phases: Iterable[str] = ()) -> None:
        """`phases` can be selected as modules can."""
        self._phases = phases
        self._modules: dict[int, list[str]] = defaultdict(list)
        self._tensors: dict[int, dict[str, None]] = defaultdict(dict)
        self._kept: list[torch.Tensor] = []  # kept alive, so that no other tensor reuses their addresses
        for fqn, module in model.named_modules(remove_duplicate=False):
            self._modules[id(module)].append(fqn or ROOT)
        prefix, taken = base_prefix(model), {fqn for fqns in self._modules.values() for fqn in fqns}
        for fqns in self._modules.values():
            fqns += [short for fqn in fqns if (short := fqn.removeprefix(prefix)) not in taken]
        for module in model.modules():
            self.add_tensors_of(module)

    def of_module(self, module: torch.nn.Module) -> tuple[str, ...]:
        return tuple(self._modules[id(module)])

    def of_tensor(self, tensor: torch.Tensor) -> tuple[str, ...]:
        """The FQNs of this weight, or of the weight that this tensor is a view of."""
        return tuple(self._tensors.get(address(tensor), ()))

    def add_tensors_of(self, module: torch.nn.Module) -> None:
        """Records a module's tensors. It runs before each call too, since pruning then remakes a weight."""
        held = dict([*module.named_parameters(recurse=False), *module.named_buffers(recurse=False)])
        for attribute, tensor in (held | vars(module)).items():
            if isinstance(tensor, torch.Tensor):
                names = [f"{fqn}.{attribute}".removeprefix(f"{ROOT}.") for fqn in self.of_module(module)]
                self.add_tensor(tensor, names)

    def add_tensor(self, tensor: torch.Tensor, names: Iterable[str]) -> None:
        self._kept.append(tensor)
        self._tensors[address(tensor) or id(tensor)] |= dict.fromkeys(names)

    def matching(self, patterns: Iterable[str], option: str) -> set[str]:
        """The FQNs that the patterns match. Each pattern must match one, and `*` matches dots too."""
        known = [name for group in (*self._modules.values(), *self._tensors.values()) for name in group]
        known = list(dict.fromkeys([*known, *map(effective_name, known), *self._phases]))
        found = set()
        for pattern in patterns:
            matched = [pattern] if pattern in known else [n for n in known if fnmatchcase(n, pattern)]
            if not matched:
                raise CaseFailure("error", f"{option}: the model has no {pattern!r}{nearest(pattern, known)}")
            found |= {*matched, *(effective_name(name) for name in matched)}
        return found


def nearest(pattern: str, known: Iterable[str]) -> str:
    """The end of a message about a pattern that matches nothing."""
    near = get_close_matches(pattern, list(dict.fromkeys(known)), SUGGESTIONS, cutoff=0)
    return f"; the nearest are {', '.join(map(repr, near))}" if near else ""


def effective_name(fqn: str) -> str:
    """The name of the weight that a parametrisation, or pruning, computes from this one."""
    return _PARAMETRISED.sub(r"\1", fqn).removesuffix("_orig")


def is_within(fqns: Iterable[str], chosen: set[str]) -> bool:
    return any(outer in chosen for fqn in fqns for outer in accumulate(fqn.split("."), "{}.{}".format))


def address(tensor: torch.Tensor) -> int:
    """A number that is the same for tensors that share their memory."""
    return tensor.untyped_storage().data_ptr() if tensor.layout == torch.strided else id(tensor)
