"""Visits to a call in the user's own process, for `bench.time` and the pytest plugin."""

import copy
import random
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import torch
from torch.utils._pytree import tree_leaves, tree_map

from bench import wording
from bench.catalog.backends import BACKENDS, parse_backend
from bench.catalog.dtypes import BYTES, FLOATING
from bench.catalog.variations import Ask
from bench.records import CaseFailure, Evidence, Tolerance
from bench.serialisation import Json
from bench.worker.gate.bounds.other_algorithms import cudnn_layers
from bench.worker.gate.checking.checks import CheckOptions, require_threads
from bench.worker.gate.comparing.judge import Judge
from bench.worker.gate.reference import Reference, dtype_name
from bench.worker.handlers import VisitContext, VisitHandlers
from bench.worker.inputs.input_values import Tensors
from bench.worker.inputs.varied_values import is_constant
from bench.worker.kernels.build_cache import BuildCache
from bench.worker.kernels.users_builds import USERS_BUILDS
from bench.worker.measure import timed_loop
from bench.worker.measure.call_timer import CallTimer
from bench.worker.measure.clocks import Clock
from bench.worker.measure.profiling import CallTrace
from bench.worker.placement import devices
from bench.worker.placement.buffers import refill
from bench.worker.placement.live_call import LiveCall
from bench.worker.placement.switches import asks_for_tf32, cudnn_has_tf32, switched
from bench.worker.process.build_info import describe_build as describe_build
from bench.worker.process.error_messages import explain
from bench.worker.process.heap import warm_up_heap
from bench.worker.variations import live

_NO_INPUT = "it is passed no tensor, so it was not tried on new values; pass its tensors as arguments"
_CONSTANT = "{} holds one value throughout, which can hide a fault in its use; pass random values"


class _JudgeByFirst(Judge):
    """For a rival whose reference is the first callable."""

    def judge(self, *args: Any, **kwargs: Any) -> None:
        try:
            super().judge(*args, **kwargs)
        except CaseFailure as failure:
            if failure.status != "unchecked":
                raise
            reason = f"the first callable, which is the reference, cannot serve: {failure.reason}"
            raise CaseFailure(failure.status, reason) from failure


class GatedCall(LiveCall, VisitContext):
    tolerance: Tolerance | None = None
    _original: "GatedCall | None" = None  # of a rival
    wider: "GatedCall | None" = None  # the call on the user's own tensors, if these are narrowed copies
    _switches = BACKENDS["dense"].switches  # those of a suite's case, which the bounds assume

    def keep_cudnn_tf32(self) -> None:
        """Leaves TF32 to cuDNN, as torch does, if the reference has a layer that would use it."""
        is_on = self.device.startswith("cuda") and cudnn_has_tf32()
        if is_on and cudnn_layers(self.run_reference, self.draw.values).found:
            self._switches, self.product_dtype = self._switches | {"cudnn_tf32": True}, torch.float16
            self.judge.notes.append("cuDNN may use TF32, as is torch's default, so the bounds allow for it")

    def of_rival(self, kernel: Callable[..., Any]) -> "GatedCall":
        """Another kernel's call, for copies of the tensors. It is judged by this call's references."""
        rival, origin = copy.copy(self), self.origin if kernel is self.kernel else "suite"
        rival.kernel, rival._original = kernel, self
        rival.judge = (Judge if origin == self.origin else _JudgeByFirst)(
            origin, self.references, self.tolerance
        )
        rival.judge.notes += self.judge.notes
        return rival

    def on_other(self, kernel: Callable[..., Any], tensors: Tensors) -> "GatedCall":
        """A call with these in place of the inputs, and with references of its own."""
        args, kwargs = tree_map(
            lambda leaf: tensors.get(self._names.get(id(leaf), ""), leaf), (self.args, self.kwargs)
        )
        is_own = self.origin == "self" and kernel is self.kernel
        other = GatedCall(kernel, args, kwargs, None if is_own else self._reference.native, self._canonical)
        other.product_dtype, other.reference_config = self.product_dtype, self.reference_config
        return other

    def asking(self, kernel: Callable[..., Any]) -> AbstractContextManager[Ask]:
        """For the variations of a kernel's call on these tensors."""
        return live.asking(self, kernel)

    def enter(self, **options: Any) -> Callable[[], CallTimer]:
        def prepare() -> CallTimer:
            if self._original:
                self.take_copies()
            self.timer = CallTimer(self, Clock(self.wait, self.devices))
            return self.timer

        if self.is_first_visit and self.origin == "suite":
            self.references.compute_early(self.draw, self.device)
        return prepare

    def check_options(self) -> CheckOptions:
        return CheckOptions(
            self.new_values,
            self.device,
            torch.get_num_threads(),
            output_bytes=None if self._original else self._output_bytes(),
            may_use_cores=self.is_first_visit,
            whole_domain=self.whole_domain,
            weights=self.other_weights(),
        )

    def prepare_timing(self, timer: CallTimer) -> None:
        self.written = timer.changed
        self.observed = Evidence(device=devices.device_name(self.device))
        if not self.inputs:
            self.judge.notes.append(_NO_INPUT)
        if self.is_first_visit and any(map(is_constant, self.draw.values.values())):
            seen = self.new_values(1, self.renewable).values
            unvaried = (name for name in seen if name not in self.written and is_constant(seen[name]))
            self.judge.notes += map(_CONSTANT.format, unvaried)

    def profile(self, timer: CallTimer) -> CallTrace | None:
        if self._original:
            return super().profile(timer)
        # The loop of the tool that timed it is unknown, so blocks of our own show what repeated calls do.
        timer.block(1 if self.written else timer.calibrate(timed_loop.BLOCK_NS))
        return None

    def unrounded_reference(self, timer: CallTimer) -> Reference:
        assert self.wider
        return self.wider.references.on(self.wider.draw, may_slice=False).first

    def count_cost(self, timer: CallTimer) -> None:
        if self._original:
            flops, moved = self._original.cost
            self.observed = replace(self.observed, counted_flops=flops, counted_bytes=moved)

    @contextmanager
    def gate_settings(self) -> Iterator[None]:
        """Those that the gate needs. It seeds the generators, which are the user's."""
        if self.devices and asks_for_tf32():
            self.judge.notes.append("TF32 was on for matrix products, and is turned off for this call")
        with process_state_kept(self.devices), switched(self._switches):
            yield

    def run(self, time: Callable[[], Any]) -> None:
        """`time` makes the timed calls, and returns the last one's output. Raises CaseFailure."""
        with self.gate_settings():
            handlers = VisitHandlers(self)
            try:
                handlers.open()
                self.timer.last_output = time()
                handlers.confirm()
                if self.devices:
                    cost = wording.duration(self.timer.clock.overhead_ns)
                    self.judge.notes.append(f"each timed call waits for the device, which takes about {cost}")
            finally:
                handlers.restore()

    def _output_bytes(self) -> int | None:
        """On a device, the memory that the first output is likely to get is poisoned by its size."""
        if not self.devices:
            return None
        answers = self.references.on(self.draw)
        outputs, slicing, sample = answers.first.outputs.values(), answers.slicing, answers.sample
        size = sum(each.value.numel() * getattr(torch, each.dtype or "uint8").itemsize for each in outputs)
        return size if slicing is None or sample is None else size // len(sample) * slicing.rows

    @cached_property
    def judge(self) -> Judge:  # type: ignore[override]
        return Judge(self.origin, self.references, self.tolerance)

    @property
    def timed(self) -> Callable[..., Any]:
        """What to time. On the CPU it is the kernel itself, so that nothing is added to its time."""
        return self._synchronised if self.devices else self.kernel

    def undo_writes(self) -> None:
        self.restore(self.written, [])

    def on_original_inputs(self) -> Any:
        """The output of one more call."""
        self.undo_writes()
        with switched(self._switches):
            return self.timed(*self.args, **self.kwargs)

    def _synchronised(self, /, *args: Any, **kwargs: Any) -> Any:
        output = self.kernel(*args, **kwargs)
        self.wait()
        return output


class LiveRival:
    """Each visit has new copies of the tensors, so that no rival can change another's, or the user's."""

    def __init__(
        self, original: GatedCall, kernel: Callable[..., Any], config: Mapping[str, Any], threads: int
    ) -> None:
        self._original, self._kernel, self._config, self._threads = original, kernel, config, threads

    def asking(self) -> AbstractContextManager[Ask]:
        return self._original.asking(partial(self._kernel, **self._config) if self._config else self._kernel)

    @contextmanager
    def visit(self) -> Iterator[Callable[..., Any]]:
        """Gives what answers a request. No error or setting of one rival reaches another."""
        handlers = VisitHandlers(call := self._original.of_rival(self._kernel))
        call.config, call.has_wider_rivals = self._config, bool(call.wider)

        def ask(command: str, **arguments: Any) -> Any:
            try:
                with torch.set_grad_enabled(torch.is_grad_enabled()):
                    reply = getattr(handlers, command)(**arguments)
                require_threads(self._threads)
            except (Exception, SystemExit) as error:
                torch.set_num_threads(self._threads)
                failure = error if isinstance(error, CaseFailure) else explain(error)
                raise CaseFailure(failure.status, failure.reason, call.evidence) from error
            return reply

        try:
            yield ask
        finally:  # both are in cycles, which would keep the visit's tensors until the next collection
            vars(handlers).clear()
            vars(call).clear()


def has_tensors(values: Any) -> bool:
    return any(isinstance(leaf, torch.Tensor) for leaf in tree_leaves(values))


def describe(args: Sequence[Any], kwargs: Mapping[str, Any]) -> tuple[Json, Json]:
    """The arguments as a suite's `op: custom` would give them, and the axes that they imply."""
    tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
    dtype = next((name for t in tensors if (name := dtype_name(t.dtype)) in FLOATING), "float32")

    def described(value: Any) -> Any:
        if isinstance(value, torch.Tensor):
            own = dtype_name(value.dtype)
            if own not in BYTES:
                return f"{own}{list(value.shape)}"
            return {"shape": list(value.shape)} | ({} if own == dtype else {"dtype": own})
        if isinstance(value, Mapping | list | tuple):
            return [described(item) for item in (value.items() if isinstance(value, Mapping) else value)]
        if value is None or isinstance(value, bool | int | float | str):
            return value
        return str(value) if isinstance(value, torch.dtype | torch.device) else type(value).__name__

    params = {"args": described(args), "kwargs": {name: described(each) for name, each in kwargs.items()}}
    device = next((t.device for t in tensors if not t.is_cpu), "cpu")
    return params, {"dtype": dtype, "backend": parse_backend(f"dense@{device}")}


@contextmanager
def building_in(libraries: str, build: str) -> Iterator[None]:
    """What a call builds with `load` or `load_inline` meanwhile is kept in this folder, as in a worker."""
    with (
        tempfile.TemporaryDirectory(prefix="bench-", ignore_cleanup_errors=True) as scratch,
        USERS_BUILDS.taken_through(BuildCache(Path(libraries), build, Path(scratch), str(Path.cwd()))),
    ):
        yield


@dataclass
class Rivals:
    """Callables that get the same arguments. With no `reference`, the first is one."""

    kernels: Sequence[Callable[..., Any]]
    args: Sequence[Any]
    kwargs: Mapping[str, Any]
    reference: Callable[..., Any] | None
    canonical: Callable[[Any], Any] | None
    tolerance: Tolerance | None
    whole_domain: bool
    threads: int
    dtype: str  # that the tensors have

    @contextmanager
    def running(self) -> Iterator[None]:
        """torch's settings are put back afterwards."""
        warm_up_heap()
        self._originals: dict[tuple[str, str], GatedCall] = {}  # each holds its references
        self._cast: dict[tuple[int, str], Any] = {}
        owners = [*self.kernels, *tree_leaves((self.args, self.kwargs))]
        with self._original(self.dtype, {}).gate_settings(), _buffers_kept(owners):
            torch.set_num_threads(self.threads)
            yield

    def rival(
        self, index: int, dtype: str, config: Mapping[str, Any], reference_config: Mapping[str, Any]
    ) -> LiveRival:
        original, is_narrower = self._original(dtype, reference_config), BYTES[dtype] < BYTES[self.dtype]
        original.wider = self._original(self.dtype, reference_config) if is_narrower else None
        return LiveRival(original, self._in_dtype(self.kernels[index], dtype), config, self.threads)

    def _original(self, dtype: str, reference_config: Mapping[str, Any]) -> GatedCall:
        if (key := (dtype, repr(reference_config))) not in self._originals:
            given = self.kernels[0], self.args, self.kwargs, self.reference
            if dtype != self.dtype:
                given = tree_map(lambda leaf: self._in_dtype(leaf, dtype), given)
            original = self._originals[key] = GatedCall(*given, self.canonical)
            original.tolerance, original.whole_domain = self.tolerance, self.whole_domain
            original.reference_config = reference_config
            original.keep_cudnn_tf32()
        return self._originals[key]

    def _in_dtype(self, value: Any, dtype: str) -> Any:
        """A copy of a module, or of a tensor that has the call's dtype. Any other value is left as it is."""
        if dtype != self.dtype and (id(value), dtype) not in self._cast:
            if isinstance(value, torch.nn.Module):
                self._cast[id(value), dtype] = copy.deepcopy(value).to(getattr(torch, dtype))
            elif isinstance(value, torch.Tensor) and dtype_name(value.dtype) == self.dtype:
                cast = value.detach().to(getattr(torch, dtype))
                self._cast[id(value), dtype] = cast.requires_grad_(value.requires_grad)
        return self._cast.get((id(value), dtype), value)


@contextmanager
def _buffers_kept(values: Sequence[Any]) -> Iterator[None]:
    """A module in training mode updates its running statistics in each call."""
    owners = (getattr(value, "__self__", value) for value in values)
    buffers = (buffer for owner in owners if isinstance(owner, torch.nn.Module) for buffer in owner.buffers())
    kept = [(buffer, buffer.detach().clone()) for buffer in buffers if not torch.nn.parameter.is_lazy(buffer)]
    try:
        yield
    finally:
        for buffer, before in kept:
            refill(buffer, before)


@contextmanager
def process_state_kept(devices: Iterable[str]) -> Iterator[None]:
    """Puts back torch's settings, and the generators, whose state would follow the number of calls."""
    with ExitStack() as undo:
        undo.callback(random.setstate, random.getstate())
        if numpy := sys.modules.get("numpy.random"):
            undo.callback(numpy.set_state, numpy.get_state(legacy=False))
        undo.callback(torch.set_rng_state, torch.get_rng_state())
        for device in map(torch.device, devices):
            if hasattr(module := getattr(torch, device.type), "get_rng_state"):
                undo.callback(module.set_rng_state, module.get_rng_state(device), device)
        undo.callback(torch.set_num_threads, torch.get_num_threads())
        undo.callback(torch.set_default_dtype, torch.get_default_dtype())
        undo.callback(torch.set_grad_enabled, torch.is_grad_enabled())
        yield
