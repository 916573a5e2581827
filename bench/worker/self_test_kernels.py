"""The kernels of `bench doctor`'s self-test. They are loaded and checked as a user's would be."""

import threading
import time
from functools import cache

import torch

WAIT_NS = 2_000_000  # as commands/comparing/self_test.py expects
WORK_NS = 20_000_000  # likewise
WORK_ELEMENTS = 2**24  # of one op of the known work: it takes any GPU longer than its launch


def doubled(x: torch.Tensor) -> torch.Tensor:
    return x * 2


def known_wait(x: torch.Tensor) -> torch.Tensor:
    end, output = time.perf_counter_ns() + WAIT_NS, doubled(x)
    while time.perf_counter_ns() < end:  # a sleep would overshoot
        continue
    return output


def known_work(x: torch.Tensor) -> torch.Tensor:
    """Queues the work, and does not wait for it."""
    buffer, ops = _work_for(x.device)
    for _ in range(ops):
        buffer.add_(1)
    return doubled(x)


def known_work_on_another_stream(x: torch.Tensor) -> torch.Tensor:
    module, stream = getattr(torch, x.device.type), _side_stream(x.device)
    stream.wait_stream(module.current_stream())
    with module.stream(stream):
        return known_work(x)


def one_element_wrong(x: torch.Tensor) -> torch.Tensor:
    output = doubled(x)
    output.view(-1)[-1:].add_(0.01)
    return output


def padded(x: torch.Tensor) -> torch.Tensor:
    return torch.cat([x, torch.zeros_like(x)])


def padding_never_written(x: torch.Tensor) -> torch.Tensor:
    """It would be right if new memory held zeros, as it often does."""
    output = torch.empty((2 * len(x), *x.shape[1:]), device=x.device)
    output[: len(x)].copy_(x)
    return output


def left_to_a_thread(x: torch.Tensor) -> torch.Tensor:
    output = torch.zeros_like(x)
    threading.Timer(0.5, lambda: output.copy_(doubled(x))).start()
    return output


@cache
def _side_stream(device: torch.device) -> torch.Stream:
    stream: torch.Stream = getattr(torch, device.type).Stream()
    return stream


@cache
def _work_for(device: torch.device) -> tuple[torch.Tensor, int]:
    """A buffer, and how many ops on it take WORK_NS.

    They are timed by reading a value back, which shares nothing with the clocks that are being tested.
    """
    buffer = torch.empty(WORK_ELEMENTS, device=device).zero_()

    def time_of(ops: int) -> int:
        buffer[:1].cpu()
        start = time.perf_counter_ns()
        for _ in range(ops):
            buffer.add_(1)
        buffer[:1].cpu()
        return time.perf_counter_ns() - start

    ops = 1
    while min(time_of(ops), time_of(ops)) < WORK_NS:
        ops *= 2
    return buffer, max(1, round(ops * WORK_NS / min(time_of(ops) for _ in range(5))))
