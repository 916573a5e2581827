"""Records the ops of a forward pass as torch's dispatcher sees them, each with the module that made it.

In inference mode the dispatcher shows `linear` and `conv2d` whole, but still looks inside Python functions
such as `multi_head_attention_forward`.
"""

from collections import Counter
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
from bench.worker.placement.switches import unfused_attention

# A call's time is its fastest in the further passes, since a first call of an op pays for its set-up.
TIMED_PASSES = 5
TIMED_PASSES_NS = 2_000_000_000  # after which a large model gets no further pass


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
    """The calls of one pass, each with its time once it is warm. `inputs` makes `args` and `kwargs`."""
    calls = dict(_numbered(_record_pass(model, names, inputs(), whole)))
    deadline = perf_counter_ns() + TIMED_PASSES_NS
    for _ in range(TIMED_PASSES):
        for key, again in _numbered(_record_pass(model, names, inputs(), ())):
            if key in calls and again.time_ns < calls[key].time_ns:
                calls[key] = replace(calls[key], time_ns=again.time_ns)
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
    model: torch.nn.Module, names: QualifiedNames, given: Json, whole: Collection[torch.nn.Module]
) -> list[RecordedCall]:
    recorder = _Recorder(names)

    def leave(module: torch.nn.Module, args: Any, output: Any) -> None:
        recorder.running.pop()
        if recorder.within and recorder.within[-1].module is module:
            recorder.within = recorder.within[:-1]
        if isinstance(module, ParametrizationList) and isinstance(output, torch.Tensor):
            names.add_tensor(output, map(effective_name, names.of_module(module)))

    with ExitStack() as stack:
        for _, module in hookable(model):
            enter = module.register_forward_pre_hook
            stack.enter_context(enter(lambda entered, _: recorder.running.append(entered), prepend=True))
            stack.enter_context(enter(lambda entered, _: names.add_tensors_of(entered)))
            stack.enter_context(module.register_forward_hook(leave, always_call=True))
        for module in whole:
            stack.enter_context(
                module.register_forward_pre_hook(recorder.enter_whole, prepend=True, with_kwargs=True)
            )
        with torch.inference_mode(), unfused_attention(), recorder:
            model(*given["args"], **given["kwargs"])
    return recorder.calls


class _Recorder(TorchDispatchMode):
    def __init__(self, names: QualifiedNames) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._names = names
        self.running: list[torch.nn.Module] = []
        self.within: tuple[RecordedModule, ...] = ()
        self.calls: list[RecordedCall] = []

    def enter_whole(self, module: torch.nn.Module, args: Any, kwargs: Any) -> None:
        made = len(self.calls)
        args, kwargs = tree_map_only(torch.Tensor, self._recorded, (args, kwargs))
        del self.calls[made:]  # the copies that recording takes
        self.within += (RecordedModule(module, self._names.of_module(module), args, kwargs),)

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
        fqns = (ROOT,) if module is None else self._names.of_module(module)
        leaf = module is not None and set(module._modules) <= {"parametrizations"}
        self.calls.append(
            RecordedCall(op, recorded_args, recorded_kwargs, fqns, leaf, time_ns, view, self.within)
        )
        return output

    def _recorded(self, tensor: torch.Tensor) -> RecordedTensor:
        names, strided = self._names.of_tensor(tensor), tensor.layout == torch.strided
        strides = tensor.stride() if strided and not tensor.is_contiguous() else None
        values = tensor if names or not strided else None if tensor.is_floating_point() else tensor.clone()
        return RecordedTensor(tuple(tensor.shape), dtype_name(tensor.dtype), strides, names, values)
