"""Records the ops of a model's step as torch's dispatcher sees them, each with the module that made it.

In inference mode the dispatcher shows `linear` and `conv2d` whole, but still looks inside Python functions
such as `multi_head_attention_forward`. In training it shows what autograd makes of them, such as `addmm`.
"""

from collections import Counter, OrderedDict
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from time import perf_counter_ns
from typing import Any

import torch
from torch.nn.utils.parametrize import ParametrizationList
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from bench.catalog.ops.model import ROOT
from bench.serialisation import Json
from bench.worker.capture.module_fqns import QualifiedNames, address, effective_name
from bench.worker.gate.reference import dtype_name
from bench.worker.kernels.models.module_call import hookable
from bench.worker.kernels.models.steps import BACKWARD, OPTIMIZER, Training, model_of
from bench.worker.measure.cold_cache import last_level_cache
from bench.worker.placement.switches import unfused_attention

# A call's time is its fastest in the further passes, since a first call of an op pays for its set-up.
TIMED_PASSES = 5
TIMED_PASSES_NS = 2_000_000_000  # after which a large model gets no further pass
MIN_COLD_BYTES = 2**16  # fewer come from memory in about the time of a dispatch
_LOOKUPS = "embedding", "embedding_bag", "_embedding_bag", "index_select"  # read little of their table


@dataclass(frozen=True)
class RecordedTensor:
    """A tensor as it was passed to an op."""

    shape: tuple[int, ...]
    dtype: str
    strides: tuple[int, ...] | None  # None where it is contiguous, or has none
    names: tuple[str, ...]  # its FQNs, if it is a weight or buffer of the model
    values: torch.Tensor | None = field(compare=False)  # None for a dense floating activation


@dataclass(frozen=True, eq=False)
class RecordedModule:
    """One call of a module that is kept whole."""

    module: torch.nn.Module
    fqns: tuple[str, ...]
    args: tuple[Any, ...]  # with a RecordedTensor for each tensor
    kwargs: dict[str, Any]


@dataclass(frozen=True)
class RecordedCall:
    op: Any  # an overload in torch.ops
    args: tuple[Any, ...]  # with a RecordedTensor for each tensor
    kwargs: dict[str, Any]
    fqns: tuple[str, ...]  # each name of the module that made it
    leaf: bool  # whether that module has no layers of its own
    time_ns: int
    view: bool  # whether it only returned its input, or a view of it
    within: tuple[RecordedModule, ...] = ()  # the outermost first
    cold: bool = False  # whether most of what it read had left the CPU's caches since it was last used
    count: int = 1  # of such calls in a trace, which `time_ns` is the sum of
    changes: tuple[str, ...] = ()  # in words: what was guessed, or is not as the job had it
    own_shapes: str = ""  # of its tensors in the job, if it was shrunk

    @property
    def name(self) -> str:
        return str(self.op.overloadpacket.__name__)

    @property
    def tensors(self) -> list[RecordedTensor]:
        return tensors_in(self.args, self.kwargs)

    @property
    def arguments(self) -> dict[str, Any]:
        """The arguments by their names in the op's schema, with defaults filled in."""
        declared = {each.name: each.default_value for each in self.op._schema.arguments}
        return declared | dict(zip(declared, self.args, strict=False)) | self.kwargs


def tensors_in(*arguments: Any) -> list[RecordedTensor]:
    return [each for each in tree_leaves(arguments) if isinstance(each, RecordedTensor)]


def record(
    model: torch.nn.Module,
    names: QualifiedNames,
    inputs: Callable[[], Json],
    whole: Collection[torch.nn.Module],
) -> list[RecordedCall]:
    """The calls of one step, each with its time once it is warm. `inputs` makes `args` and `kwargs`."""
    if isinstance(model, Training):
        for weight, state in model.state.items():
            for tensor in state:
                names.add_tensor(tensor, names.of_tensor(model.model.get_parameter(weight)))
    cache = _SimulatedCache(last_level_cache("cpu"))
    calls = dict(_numbered(_record_pass(model, _Recorder(model, names, cache), inputs(), whole)))
    deadline = perf_counter_ns() + TIMED_PASSES_NS
    for _ in range(TIMED_PASSES):
        for key, again in _numbered(_record_pass(model, _Recorder(model, names, cache), inputs(), ())):
            if first := calls.get(key):
                calls[key] = replace(first, time_ns=min(first.time_ns, again.time_ns), cold=again.cold)
        if perf_counter_ns() > deadline:
            break
    return list(calls.values())


def _numbered(calls: list[RecordedCall]) -> Iterator[tuple[object, RecordedCall]]:
    """Each call with a key that finds it in another pass, even if that pass makes other calls too."""
    seen: Counter[object] = Counter()
    for call in calls:
        seen[kind := (call.fqns, call.op, tuple(each.shape for each in call.tensors))] += 1
        yield (kind, seen[kind]), call


def _record_pass(
    model: torch.nn.Module, recorder: "_Recorder", given: Json, whole: Collection[torch.nn.Module]
) -> list[RecordedCall]:
    names = recorder.names

    def leave(module: torch.nn.Module, args: Any, output: Any) -> None:
        recorder.running.pop()
        if recorder.within and recorder.within[-1].module is module:
            recorder.within = recorder.within[:-1]
        if isinstance(module, ParametrizationList) and isinstance(output, torch.Tensor):
            names.add_tensor(output, map(effective_name, names.of_module(module)))

    with ExitStack() as stack:
        for _, module in hookable(model_of(model)):
            enter = module.register_forward_pre_hook
            stack.enter_context(enter(lambda entered, _: recorder.running.append(entered), prepend=True))
            stack.enter_context(enter(lambda entered, _: names.add_tensors_of(entered)))
            stack.enter_context(module.register_forward_hook(leave, always_call=True))
        for module in whole:
            stack.enter_context(
                module.register_forward_pre_hook(recorder.enter_whole, prepend=True, with_kwargs=True)
            )
        with torch.inference_mode(not isinstance(model, Training)), unfused_attention(), recorder:
            model(*given["args"], **given["kwargs"])
    return recorder.calls


class _SimulatedCache:
    """A cache that holds whole tensors, and drops those that were used longest ago."""

    def __init__(self, size: int) -> None:
        self._free = size
        self._held: OrderedDict[int, int] = OrderedDict()  # the bytes at each address
        self._dropped: set[int] = set()

    def misses(self, tensors: Any) -> bool:
        """Takes the tensors in. True if most of their bytes had been dropped."""
        strided = (
            t for t in tree_leaves(tensors) if isinstance(t, torch.Tensor) and t.layout == torch.strided
        )
        sizes = {address(t): min(t.nbytes, t.untyped_storage().nbytes()) for t in strided}
        missed = sum(sizes[place] for place in sizes.keys() & self._dropped)
        for place, size in sizes.items():
            self._free += self._held.pop(place, 0) - size
            self._held[place] = size
            self._dropped.discard(place)
        while self._free < 0:
            place, size = self._held.popitem(last=False)
            self._free += size
            self._dropped.add(place)
        return missed >= max(MIN_COLD_BYTES, sum(sizes.values()) / 2)


class _Recorder(TorchDispatchMode):
    def __init__(self, step: torch.nn.Module, names: QualifiedNames, cache: _SimulatedCache) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._step, self.names, self._cache = step, names, cache
        self._makers: dict[int, tuple[str, ...]] = {}  # the module behind each node of autograd's graph
        self._updated: tuple[str, ...] = ()  # the weight that the optimiser is at
        self.running: list[torch.nn.Module] = []
        self.within: tuple[RecordedModule, ...] = ()
        self.calls: list[RecordedCall] = []

    def enter_whole(self, module: torch.nn.Module, args: Any, kwargs: Any) -> None:
        made = len(self.calls)
        args, kwargs = tree_map_only(torch.Tensor, self._recorded, (args, kwargs))
        del self.calls[made:]  # the copies that recording takes
        self.within += (RecordedModule(module, self.names.of_module(module), args, kwargs),)

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """Nothing is compiled here, and the default would spend seconds importing Dynamo."""
        return False

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        recorded_args, recorded_kwargs = tree_map_only(torch.Tensor, self._recorded, (args, kwargs))
        start = perf_counter_ns()
        output = op(*args, **kwargs)
        time_ns = perf_counter_ns() - start
        given, made = (
            {address(t) for t in tree_leaves(each) if isinstance(t, torch.Tensor)}
            for each in ((args, kwargs), output)
        )
        view = bool(made) and made <= given and not op._schema.is_mutable
        view = view or torch.Tag.inplace_view in op.tags
        module = self.running[-1] if self.running else None
        fqns = self._place_of(module, tensors_in(recorded_args))
        leaf = module is not None and set(module._modules) <= {"parametrizations"}
        call = RecordedCall(op, recorded_args, recorded_kwargs, fqns, leaf, time_ns, view, self.within)
        if not view:
            call = replace(call, cold=call.name not in _LOOKUPS and self._cache.misses((args, kwargs)))
            self._cache.misses(output)
        self.calls.append(call)
        return output

    def _place_of(self, module: torch.nn.Module | None, tensors: list[RecordedTensor]) -> tuple[str, ...]:
        """The call's FQNs. After the forward pass the first starts with the phase, as in `(backward).fc`."""
        phase = self._step.phase if isinstance(self._step, Training) else ""
        if phase == OPTIMIZER:
            self._updated = own = next((each.names for each in tensors if each.names), self._updated)
        elif phase == BACKWARD:
            node = torch._C._current_autograd_node()
            own = self._makers.get(node._sequence_nr(), ()) if node else ()
        else:
            own = (phase or ROOT,) if module is None else self.names.of_module(module)
            # Autograd has numbered this op's node by now, if it has one.
            self._makers.setdefault(torch.autograd._get_sequence_nr() - 1, own)  # type: ignore[attr-defined]
            return own
        return (f"{phase}.{own[0]}", *own) if own and own[0] != ROOT else (phase,)

    def _recorded(self, tensor: torch.Tensor) -> RecordedTensor:
        names, strided = self.names.of_tensor(tensor), tensor.layout == torch.strided
        strides = tensor.stride() if strided and not tensor.is_contiguous() else None
        values = tensor if names or not strided else None if tensor.is_floating_point() else tensor.clone()
        return RecordedTensor(tuple(tensor.shape), dtype_name(tensor.dtype), strides, names, values)
