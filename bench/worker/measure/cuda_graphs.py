"""`mode: cuda_graph`: a block's calls are captured as one graph, and its replay is timed."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import torch
from torch.utils._pytree import tree_leaves

from bench.records import CaseFailure
from bench.worker.gate.checking.memory_poisoning import POISON_BYTE
from bench.worker.gate.comparing.observed_output import tensors_in
from bench.worker.measure.call_timer import CallTimer
from bench.worker.measure.clocks import EventClock
from bench.worker.measure.cold_cache import Variables
from bench.worker.placement.buffers import refill
from bench.worker.placement.prepared_call import PreparedCall
from bench.worker.process.error_messages import describe

WARM_UP_CALLS = 3  # in which libraries make their handles and choose their kernels, as no capture may
MAX_CAPTURED_CALLS = 1000  # the shortest kernels fill a block with so many, and an empty graph never would


class _Captured(NamedTuple):
    graph: Any
    output: Any  # which each replay writes again
    arguments: list[Any]  # held, so that no other object can take their ids
    state: list[tuple[int, int]]


class GraphTimer(CallTimer):
    """The gate's calls are replays too, so what is checked is what is timed."""

    runs_python = False

    def __init__(self, call: PreparedCall, clock: EventClock) -> None:
        super().__init__(call, clock)
        self._events, self._stream = clock, torch.cuda.Stream()
        self._graphs: dict[int, _Captured] = {}  # by their number of calls: of one, and of the latest block
        self.most_calls = MAX_CAPTURED_CALLS

    def call_directly(self) -> Any:
        with torch.cuda.stream(self._stream):  # on another, cuBLAS would allocate a new workspace
            return super().call_directly()

    def _run(self, sets: Sequence[Variables], calls: int) -> tuple[int, Any]:
        captured = self._captured(calls)
        started = self.clock.start()
        captured.graph.replay()
        return self.clock.stop(started), captured.output

    def _run_after(self, flush: Callable[[], object]) -> tuple[int, Any]:
        captured = self._captured(1)  # a capture has joined every stream that it used
        return self._events.time_behind(flush, captured.graph.replay), captured.output

    def _captured(self, calls: int) -> _Captured:
        arguments = tree_leaves(self.call.variables)
        if calls not in self._graphs or self._graphs[calls].state != _state(arguments):
            self._graphs = {count: kept for count, kept in self._graphs.items() if count == 1 != calls}
            tensors = [each for each in arguments if isinstance(each, torch.Tensor)]
            before = [tensor.clone() for tensor in tensors]
            graph, output = self._capture(calls, tensors)
            for tensor, values in zip(tensors, before, strict=True):
                refill(tensor, values)
            self._graphs[calls] = _Captured(graph, output, arguments, _state(arguments))
        return self._graphs[calls]

    def _capture(self, calls: int, inputs: list[torch.Tensor]) -> tuple[Any, Any]:
        graph, call = torch.cuda.CUDAGraph(), self.call
        self.clock.wait()
        with torch.cuda.stream(self._stream):
            eager = self._loop(call.kernel, [call.variables], WARM_UP_CALLS)[1]
            torch.cuda.empty_cache()  # of earlier graphs, whose memory cannot be freed during a capture
            statement = compile(call.statement, "<loop>", "eval")
            names = {"torch": torch, "kernel": call.kernel, **call.variables}
            graph.capture_begin()
            try:
                for _ in range(calls - 1):
                    eval(statement, names)
                output = eval(statement, names)
                graph.capture_end()
            except Exception as error:
                with suppress(RuntimeError):  # which says only that there was an earlier error
                    graph.capture_end()
                raise CaseFailure("error", f"it cannot be captured in a graph: {describe(error)}") from error
        _require_written(graph, output, eager, inputs)
        return graph, output


def _state(arguments: list[Any]) -> list[tuple[int, int]]:
    """A graph holds its arguments' addresses, and whatever the kernel has kept of their versions."""
    return [
        (id(each), each._version if isinstance(each, torch.Tensor) and not each.is_inference() else 0)
        for each in arguments
    ]


def _require_written(graph: Any, output: Any, eager: Any, inputs: list[torch.Tensor]) -> None:
    """Poisons the output's new memory, and refuses a graph that writes none of it."""
    earlier = _memory_of([inputs, eager])
    fresh = [memory for address, memory in _memory_of(output).items() if address not in earlier]
    for memory in fresh:
        memory.fill_(POISON_BYTE)
    graph.replay()
    if fresh and all(map(_is_poison, fresh)) and not all(map(_is_poison, _memory_of(eager).values())):
        raise CaseFailure(
            "error",
            "a replay of its graph writes no output. Only work on the current stream is captured: "
            "launch kernels on at::cuda::getCurrentCUDAStream()",
        )


def _is_poison(memory: torch.Tensor) -> bool:
    return bool((memory == POISON_BYTE).all())


def _memory_of(tree: Any) -> dict[int, torch.Tensor]:
    """The storage of each dense tensor on a device, as bytes, by its address."""
    found = {}
    for tensor in tensors_in(tree).values():
        if tensor.layout == torch.strided and not tensor.is_cpu and tensor.numel():
            storage = tensor.untyped_storage()
            found[storage.data_ptr()] = torch.empty(0, dtype=torch.uint8, device=tensor.device).set_(storage)
    return found
