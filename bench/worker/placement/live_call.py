"""A call with the user's own tensors, in the user's own process, as a `PreparedCall`."""

import copy
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from operator import attrgetter
from typing import Any

import torch
from torch.utils._pytree import keystr, tree_flatten_with_path, tree_leaves, tree_map

from bench.errors import BenchError
from bench.records import CaseFailure
from bench.worker.gate.answers.shared_references import SharedReferences
from bench.worker.gate.bounds.other_algorithms import Algorithm, derived_algorithms
from bench.worker.gate.checking.other_weights import OtherWeights, as_one_module
from bench.worker.gate.comparing.observed_output import Observation, observe_canonical, plain
from bench.worker.gate.derived.derivation import DerivedSolver
from bench.worker.gate.reference import Reference, is_float8, is_inexact
from bench.worker.inputs.disk_cache import Cache
from bench.worker.inputs.input_values import Draw, Tensors
from bench.worker.inputs.random_values import CHUNK, other_values
from bench.worker.inputs.varied_values import like_own, made_uneven
from bench.worker.measure.call_cost import Cost, count_cost
from bench.worker.measure.cold_cache import Variables
from bench.worker.placement.buffers import refill
from bench.worker.placement.devices import synchroniser
from bench.worker.placement.shared_memory import SharedMemory, call_on_shared, overlapping
from bench.worker.process.error_messages import describe

_ON_META = "{} on the meta device has no values to check, and takes no time"
_REINTERPRETED = "the call writes to memory that {} read as different types, which float64 copies cannot do"


class LiveCall:
    statement = "kernel(*args, **kwargs)"
    product_dtype: torch.dtype | None = None  # as `DerivedSolver.least` gives it
    whole_domain = False  # as in a suite
    # Of a tuned call: the keywords that only the kernel gets, and those that only the reference gets.
    config: Mapping[str, Any] = {}
    reference_config: Mapping[str, Any] = {}

    def __init__(
        self,
        kernel: Callable[..., Any],
        args: Sequence[Any],
        kwargs: Mapping[str, Any],
        reference: Callable[..., Any] | None,
        canonical: Callable[[Any], Any] | None = None,
    ) -> None:
        """With no `reference`, the kernel itself in float64 is one."""
        self.kernel, self.args, self.kwargs = kernel, tuple(args), dict(kwargs)
        self.variables: Variables = {"args": self.args, "kwargs": self.kwargs}
        self.origin = "self" if reference is None else "suite"
        self._reference, self._canonical = _Copies(kernel if reference is None else reference), canonical
        self._modules: dict[int, _Copies] = {}
        self._names: dict[int, str] = {}  # by the tensor's identity: one that is passed twice is one input
        self.inputs: Tensors = {}
        for prefix, tree in self.variables.items():
            for path, leaf in tree_flatten_with_path(tree)[0]:
                if isinstance(leaf, torch.Tensor) and id(leaf) not in self._names:
                    self._names[id(leaf)] = name = f"{prefix}{keystr(path)}"
                    self.inputs[name] = leaf
                elif isinstance(leaf, torch.nn.Module):
                    self._modules[id(leaf)] = _Copies(leaf)
        if any(tensor.is_meta for tensor in self.inputs.values()):
            raise BenchError(_ON_META.format("a tensor"))
        groups = {tuple(group): SharedMemory.of(group) for group in overlapping(self.inputs)}
        self._shared = [memory for memory in groups.values() if memory]
        self._reinterpreted = [names for names, memory in groups.items() if not memory]
        self._overlapping = [name for names in groups for name in names]
        self._loaded = self._originals = {name: t.detach().clone() for name, t in self.inputs.items()}
        solver = DerivedSolver(
            partial(call_on_shared, self.run_reference, self._shared),
            _whole_numbers,
            self.origin == "self",
            lambda values: self.product_dtype,
            canonical,
            extra=self._precision_of_weights(),
            finish=self._unless_reinterpreted,
            may_slice=not groups,
            modules=self._copies_of_modules,
        )
        self.references = _LiveReferences(solver, self)
        self.devices: dict[str, Callable[[], object]] = {}  # besides the CPU, each with its synchroniser
        self._note_devices(self.inputs)
        self.draw = self._present_values(Draw({}, {"number": 0, "other": None}))
        self.written: list[str] = []  # the inputs that the call writes to
        # Whole numbers, such as a mask's, vary only if nothing else can.
        inexact = {n: t for n, t in self.draw.values.items() if t.is_floating_point() or t.is_complex()}
        self.renewable = [name for name, values in inexact.items() if not _is_whole(values)] or list(inexact)

    @property
    def device(self) -> str:
        return next(iter(self.devices), "cpu")

    def take_copies(self) -> None:
        """Makes this a call on copies of the tensors, which share memory as the originals do."""
        dense = {name: t.detach() for name, t in self.inputs.items() if t.layout == torch.strided}
        copies = copy.deepcopy(dense) | {
            n: t.detach().clone() for n, t in self.inputs.items() if n not in dense
        }
        for memory in self._shared:  # two storages may wrap one NumPy array, which `deepcopy` cannot tell
            if len({copies[name].untyped_storage().data_ptr() for name in memory.places}) > 1:
                copies |= {name: view.detach() for name, view in memory.holding(copies).items()}
        self.inputs = {name: copies[name].requires_grad_(t.requires_grad) for name, t in self.inputs.items()}

        def swap(leaf: Any) -> Any:
            return self.inputs[self._names[id(leaf)]] if id(leaf) in self._names else leaf

        self.args, self.kwargs = tree_map(swap, (self.args, self.kwargs))
        self.variables = {"args": self.args, "kwargs": {**self.kwargs, **self.config}}
        self._names = {id(tensor): name for name, tensor in self.inputs.items()}

    def new_values(self, number: int, renewed: Collection[str], other: str | None = None) -> Draw:
        originals = made_uneven({name: self._originals[name] for name in renewed if number})
        new = {name: like_own(values, number, self.whole_domain) for name, values in originals.items()}
        if other:
            dense = {name: values for name, values in originals.items() if values.layout == torch.strided}
            new |= {name: other_values(other, t, name).to(t.device) for name, t in dense.items()}
        return Draw(self._originals | new, {"number": number, "other": other}, number)

    def load(self, draw: Draw) -> None:
        changed = [name for name in self.inputs if draw.values[name] is not self._loaded[name]]
        self._loaded = draw.values
        self.restore(list({*changed, *self.renewable, *self.written, *self._overlapping}), [])
        # Read back, since inputs that share memory may have been given values that disagree.
        self._loaded = draw.values | {name: self.inputs[name].detach().clone() for name in self._overlapping}
        self.draw = self._present_values(draw)

    def restore(self, names: list[str], copies: list[Variables]) -> None:
        for name in names:
            refill(self.inputs[name], self._loaded[name])
        self.wait()

    def observe(self, output: Any) -> Observation:
        self._note_devices(output)  # a call may make its output on a device that none of its inputs is on
        return observe_canonical(output, self._canonical)

    def wait(self) -> None:
        for wait in self.devices.values():
            wait()

    @cached_property
    def cost(self) -> Cost:
        """A sparse call gets none, since its reference's zeros would count as work."""
        if any(tensor.layout != torch.strided for tensor in self.inputs.values()):
            return Cost()
        with _without_warnings():
            return count_cost(self.run_reference, self.draw.values, (), self.references.slicing(self.draw))

    def _unless_reinterpreted(self, reference: Reference) -> Reference:
        for names in self._reinterpreted:
            if reference.inputs.keys() & names:
                raise CaseFailure("unchecked", _REINTERPRETED.format(" and ".join(names)))
        return reference

    def other_weights(self) -> OtherWeights:
        modules = [each.original for each in self._modules.values()]
        return OtherWeights(
            lambda: [self._reference.original, *modules], [self.kernel, *modules], shared=True
        )

    def _precision_of_weights(self) -> Tensors:
        """If a module is passed only integers, such as tokens, this shows in which dtype it is to run."""
        weights = as_one_module(each.original for each in (self._reference, *self._modules.values()))
        dtype = next((t.dtype for t in weights.parameters() if t.is_floating_point()), None)
        is_needed = dtype and not any(map(is_inexact, self.inputs.values()))
        return {"weights": torch.ones(1, dtype=dtype)} if is_needed else {}

    def _copies_of_modules(self) -> list[torch.nn.Module]:
        every = self._reference, *self._modules.values()
        return [as_one_module(map(attrgetter(form), every)) for form in ("native", "wide")]

    def _note_devices(self, tree: Any) -> None:
        for leaf in tree_leaves(tree):
            if isinstance(leaf, torch.Tensor) and not leaf.is_cpu:
                self.devices.setdefault(str(leaf.device), synchroniser(str(leaf.device)))

    def _present_values(self, draw: Draw) -> Draw:
        return replace(draw, values={name: plain(t, name, [], copy=True) for name, t in self.inputs.items()})

    def run_reference(self, tensors: Tensors) -> Any:
        # The gate calls the reference once on the inputs' own dtypes, and otherwise in float64.
        is_native = any(is_inexact(t) and t.dtype.to_real() != torch.float64 for t in tensors.values())
        form = attrgetter("native" if is_native else "wide")

        def swap(leaf: Any) -> Any:
            if id(leaf) not in self._names:
                return form(self._modules[id(leaf)]) if id(leaf) in self._modules else leaf
            return tensors[self._names[id(leaf)]].detach().requires_grad_(leaf.requires_grad)

        args, kwargs = tree_map(swap, (self.args, self.kwargs))
        return form(self._reference)(*args, **kwargs, **self.reference_config)


class _LiveReferences(SharedReferences):
    def __init__(self, solver: DerivedSolver, call: LiveCall) -> None:
        super().__init__(solver, Cache(None), None)
        self._call = call
        self._has_inf: dict[str, bool] = {}  # by the draw's key

    def other_algorithms(self, draw: Draw, reference: Reference) -> Iterator[tuple[Algorithm, Reference]]:
        return derived_algorithms(self._call.device, self._call.run_reference, draw, reference)

    @contextmanager
    def computing(self, draw: Draw) -> Iterator[None]:
        with super().computing(draw), _without_warnings():
            yield

    def adjusted(self, reference: Reference, draw: Draw) -> Reference:
        if (key := str(draw.key)) not in self._has_inf:
            self._has_inf[key] = any(map(_has_inf, draw.values.values()))
        return reference.with_open_nan() if self._has_inf[key] else reference


@contextmanager
def _without_warnings() -> Iterator[None]:
    """What torch says of the gate's float64 copies is no news of the user's own call."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def _chunks(values: torch.Tensor) -> Iterator[torch.Tensor]:
    return (each.float() if is_float8(each.dtype) else each for each in values.reshape(-1).split(CHUNK))


def _has_inf(values: torch.Tensor) -> bool:
    return is_inexact(values) and any(not c.sum().isfinite() and c.isinf().any() for c in _chunks(values))


def _is_whole(values: torch.Tensor) -> bool:
    if not values.is_floating_point():
        return not values.is_complex()
    return all(chunk.equal(chunk.round()) for chunk in _chunks(values))


def _whole_numbers(values: Tensors) -> list[str]:
    return [name for name, tensor in values.items() if _is_whole(tensor)]


class _Copies:
    """A module, or a method of one, as copies on the CPU: in its own dtypes, and in float64."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.original = self.native = self.wide = function
        owner = getattr(function, "__self__", function)
        if isinstance(owner, torch.nn.Module):
            with _without_warnings():
                copies = _copied(owner), _copied(owner).double()
            self.native, self.wide = (
                c if owner is function else getattr(c, function.__name__) for c in copies
            )


def _copied(module: torch.nn.Module) -> torch.nn.Module:
    # A weight that a hook computes, as weight_norm's does, is no leaf, and cannot be copied as it is.
    attributes = (value for each in module.modules() for value in vars(each).values())
    computed = {
        id(t): t.detach().clone() for t in attributes if isinstance(t, torch.Tensor) and not t.is_leaf
    }
    name = f"the module {type(module).__name__}"
    if any(tensor.is_meta for tensor in (*module.parameters(), *module.buffers())):
        raise BenchError(_ON_META.format(name))
    try:
        return copy.deepcopy(module, computed).cpu()
    except Exception as error:
        advice = "wrap it in a function, and name a `reference`"
        raise BenchError(f"{name} cannot be copied for the reference: {describe(error)}; {advice}") from error
