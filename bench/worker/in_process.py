"""Puts the gate around a call that another tool times, in the user's own process."""

import copy
import random
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import Any

import torch

from bench import wording
from bench.catalog.backends import BACKENDS
from bench.records import CaseFailure, Tolerance
from bench.worker.gate.checks import CheckOptions, Checks
from bench.worker.gate.judge import Judge
from bench.worker.gate.other_algorithms import cudnn_layers
from bench.worker.measure import timed_loop
from bench.worker.measure.call_timer import CallTimer
from bench.worker.measure.clocks import Clock
from bench.worker.placement.backends.switches import asks_for_tf32, cudnn_has_tf32, switched
from bench.worker.placement.live_call import LiveCall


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


class GatedCall(LiveCall):
    tolerance: Tolerance | None = None
    _switches = BACKENDS["dense"].switches  # those of a suite's case, which the bounds assume

    def keep_cudnn_tf32(self) -> None:
        """Leaves TF32 to cuDNN, as torch does, if the reference has a layer that would use it."""
        is_on = self.device.startswith("cuda") and cudnn_has_tf32()
        if is_on and cudnn_layers(self.run_reference, self.draw.values).found:
            self._switches, self.product_dtype = self._switches | {"cudnn_tf32": True}, torch.float16
            self.judge.notes.append("cuDNN may use TF32, as is torch's default, so the bounds allow for it")

    def of_rival(self, kernel: Callable[..., Any]) -> "GatedCall":
        """Another kernel's call, on copies of the tensors. It is judged by this call's references."""
        rival, origin = copy.copy(self), self.origin if kernel is self.kernel else "suite"

        rival.take_copies(kernel)
        rival.judge = (Judge if origin == self.origin else _JudgeByFirst)(
            origin, self.references, self.tolerance
        )
        rival.judge.notes += self.judge.notes
        return rival

    def timer_and_checks(
        self, output_bytes: int | None = None, checksum: str | None = None, first_visit: bool = True
    ) -> tuple[CallTimer, Checks]:
        timer = CallTimer(self, Clock(self.wait, self.devices))
        options = CheckOptions(
            self.scaled_inputs, self.device, torch.get_num_threads(), output_bytes, may_use_cores=first_visit
        )
        return timer, Checks(timer, self.judge, options, checksum)

    @contextmanager
    def settings(self) -> Iterator[None]:
        """Those that the gate needs. It seeds the generators, which are the user's."""
        if self.devices and asks_for_tf32():
            self.judge.notes.append("TF32 was on for matrix products, and is turned off for this call")
        with _process_state_kept(self.devices), switched(self._switches):
            yield

    def run(self, time: Callable[[], Any]) -> None:
        """`time` makes the timed calls, and returns the last one's output. Raises CaseFailure."""
        with self.settings():
            timer, checks = self.timer_and_checks(self._output_bytes())
            try:
                checks.before_timing()
                self.written = timer.changed
                timer.last_output = time()

                def repeat() -> None:
                    """The other tool's loop is unknown, so blocks of our own show what repeated calls do."""
                    timer.block(1 if self.written else timer.calibrate(timed_loop.BLOCK_NS))

                checks.after_timing(profile=repeat)
                if self.devices:
                    cost = wording.duration(timer.clock.overhead_ns)
                    self.judge.notes.append(f"each timed call waits for the device, which takes about {cost}")
            finally:
                checks.restore_first_values()

    def _output_bytes(self) -> int | None:
        """On a device, the memory that the first output is likely to get is poisoned by its size."""
        if not self.devices:
            return None
        answers = self.references.on(self.draw)
        outputs, slicing, sample = answers.first.outputs.values(), answers.slicing, answers.sample
        size = sum(each.value.numel() * getattr(torch, each.dtype or "uint8").itemsize for each in outputs)
        return size if slicing is None or sample is None else size // len(sample) * slicing.rows

    @cached_property
    def judge(self) -> Judge:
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


@contextmanager
def _process_state_kept(devices: Iterable[str]) -> Iterator[None]:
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
