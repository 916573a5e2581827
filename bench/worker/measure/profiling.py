"""The kernels that one call runs and the memory that it takes, observed outside the timed calls."""

import os
import re
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from itertools import accumulate
from typing import Any, NamedTuple, TypeVar

import torch
from torch._C._autograd import DeviceType
from torch._C._profiler import ProfilerActivity

from bench.environment import hide

MAX_KERNELS = 40  # names kept: a whole model's worth of distinct ones
MAX_NAME_LENGTH = 160  # of a CUDA kernel, whose template arguments can run to pages

Returned = TypeVar("Returned")

_LOG_LEVEL = "KINETO_LOG_LEVEL"
_OPERATOR = re.compile(r"\w+::\w+")
# Allocation, views and bookkeeping, which say nothing of how the work was done.
_BOOKKEEPING = re.compile(
    r"\[memory\]|autograd::|Torch(Dynamo|-Compiled)|Pregraph|AOTDispatcher|## Call|forward$|.*Backward\d*$|"
    r"aten::_?(empty\w*|new_empty\w*|as_strided_?|resize_|resize_as_|view|unsafe_view|reshape_alias|t|transpose|"
    r"expand|select|slice|narrow|squeeze|unsqueeze|detach|alias|resolve_\w+|to|item|local_scalar_dense|"
    r"\w*indices|values|nnz|\w+_dim|is_coalesced|coalesced_|result_type|lift_fresh)$|detach$"
)
# As in `onednn_verbose,v1,primitive,exec,cpu,convolution,jit:avx2,...,0.52`. The time is in milliseconds.
_EXECUTED = re.compile(
    r"^\w+_verbose,.*?\bexec,\w+,(\w+),([^,]*),.*,(\d[\d.]*(?:e[-+]\d+)?)\s*$", re.MULTILINE
)
_STDOUT = 1


class CallTrace(NamedTuple):
    kernels: tuple[str, ...]  # in order of first use
    peak_bytes: int | None  # the most that torch held for the call at once, if the device says
    dispatches: int  # calls of operators, without those that other operators made
    operators: int  # with them, as `count_operators` gives


class OperatorTimes(NamedTuple):
    operator_ns: dict[str, int]  # on the host, without the operators that each one calls
    operators: int  # as `dispatches`
    copies: int
    allocations: int
    allocated_bytes: int


def _traced(call: Callable[[], Returned], **options: Any) -> tuple[list[Any], Returned]:
    """The profiler's events in the order of their starts, and the call's result."""
    with ExitStack() as stack:
        if _LOG_LEVEL not in os.environ:
            os.environ[_LOG_LEVEL] = "6"  # or it writes to stderr each time that it starts
            stack.callback(os.environ.pop, _LOG_LEVEL, None)
        profiler = stack.enter_context(torch.autograd.profiler.profile(**options))
        result = call()
    return sorted(profiler.kineto_results.events(), key=lambda event: event.start_ns()), result


def _operators(events: Sequence[Any]) -> list[Any]:
    return [event for event in events if _OPERATOR.fullmatch(event.name())]


def count_operators(call: Callable[[], Returned]) -> tuple[int, Returned]:
    """The operators that this thread runs for the call, those inside others too, and the call's result."""
    if torch._C._autograd._profiler_enabled():  # the user's own profiler, which cannot be nested
        return 0, call()
    events, result = _traced(call)
    return len(_operators(events)), result


def profile(call: Callable[[], object], device: str) -> CallTrace:
    module: Any = getattr(torch, kind := device.partition(":")[0])
    counts_itself = hasattr(module, "max_memory_allocated")
    if counts_itself:
        module.reset_peak_memory_stats(device)
        before = module.memory_allocated(device)
    events = _traced(call, profile_memory=True)[0]
    found = dict.fromkeys(event.name() for event in events)
    names = (name if _OPERATOR.fullmatch(name) else hide(name) for name in found)  # a label is any text
    kernels = tuple(name for name in names if not _BOOKKEEPING.match(name))[:MAX_KERNELS]
    if counts_itself:
        peak = module.max_memory_allocated(device) - before
    else:
        memory = [e for e in events if e.name() == "[memory]"]
        changes = [e.nbytes() for e in memory if (e.device_type() == DeviceType.CPU) == (kind == "cpu")]
        peak = max(accumulate(changes, initial=0)) if changes or kind == "cpu" else None
    return CallTrace(kernels, peak, _dispatches(events), len(_operators(events)))


def operator_times(call: Callable[[], object]) -> OperatorTimes:
    events = _traced(call, profile_memory=True)[0]
    times: Counter[str] = Counter()
    callers: dict[int, list[Any]] = {}  # for each thread, the operators that have begun and not ended
    for event in _operators(events):
        stack = callers.setdefault(event.start_thread_id(), [])
        while stack and stack[-1].start_ns() + stack[-1].duration_ns() <= event.start_ns():
            stack.pop()
        if stack:
            times[stack[-1].name()] -= event.duration_ns()
        times[event.name()] += event.duration_ns()
        stack.append(event)
    sizes = [event.nbytes() for event in events if event.name() == "[memory]" and event.nbytes() > 0]
    copies = sum(event.name() == "aten::copy_" for event in events)
    return OperatorTimes(dict(+times), _dispatches(events), copies, len(sizes), sum(sizes))


def _dispatches(events: Sequence[Any]) -> int:
    dispatches = busy_until = 0
    for event in _operators(events):
        if event.start_ns() >= busy_until:
            dispatches, busy_until = dispatches + 1, event.start_ns() + event.duration_ns()
    return dispatches


def cuda_kernels(call: Callable[[], object]) -> tuple[str, ...]:
    """The kernels and copies that the GPU runs for the call. Tracing them slows every later launch."""
    if ProfilerActivity.CUDA not in torch._C._autograd._supported_activities():  # the build has no CUPTI
        return ()
    events = _traced(call, use_device="cuda", use_kineto=True)[0]
    names = (event.name() for event in events if event.device_type() == DeviceType.CUDA)
    return tuple(dict.fromkeys(name.removeprefix("void ")[:MAX_NAME_LENGTH] for name in names))[:MAX_KERNELS]


def onednn_primitives(call: Callable[[], object]) -> list[tuple[str, str, float]]:
    """Each one's kind, implementation and nanoseconds, from oneDNN's log: its code has no symbols."""
    if not torch.backends.mkldnn.is_available():
        return []
    sys.stdout.flush()
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        original = os.dup(_STDOUT)
        os.dup2(log.fileno(), _STDOUT)
        try:
            with torch.backends.mkldnn.verbose(torch.backends.mkldnn.VERBOSE_ON):
                call()
        finally:
            os.dup2(original, _STDOUT)
            os.close(original)
        log.seek(0)
        return [(kind, how, float(ms) * 1e6) for kind, how, ms in _EXECUTED.findall(log.read())]
