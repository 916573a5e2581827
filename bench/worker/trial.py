"""One visit to one case. Its public methods are the commands that the controller sends, in their order."""

import math
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from time import monotonic
from typing import Any

import torch

from bench import wording
from bench.catalog.backends import backend_named
from bench.catalog.cost import memory_needed
from bench.catalog.dtypes import BYTES
from bench.catalog.ops import OPS
from bench.catalog.support import refusal
from bench.records import Case, CaseFailure, Evidence, Json, to_json
from bench.worker import clock
from bench.worker.backends import devices
from bench.worker.backends.buffers import is_sparse, stored_values
from bench.worker.build import features
from bench.worker.cache import Cache, Entry
from bench.worker.channel import Channel
from bench.worker.code import importable
from bench.worker.faults import describe
from bench.worker.gate.judge import Judge, holds
from bench.worker.gate.observation import Observation, observe
from bench.worker.gate.poison import poisoned
from bench.worker.gate.reference import Reference
from bench.worker.inputs.draws import Draw, Inputs
from bench.worker.program import BuiltIn, Custom, Program
from bench.worker.subject import Subject

PULSE_S = 0.05  # between signs of life while timing: rare enough not to disturb, and below any useful timeout


class Trial:
    def __init__(self, case: Case, channel: Channel, scratch: Path, settings: ExitStack) -> None:
        self._case, self._channel, self._settings = case, channel, settings
        self._plan = OPS[case.op].plan(case.params)
        self._backend = backend_named(case.backend)
        self._cache = Cache(scratch / "cache")
        self._inputs = Inputs(self._plan, case.dtype, self._cache, scratch / "data")
        self._judge: Judge | None = None
        self._unchecked: str | None = None
        self._passed: str | None = None  # the checksum of an output that the gate has passed
        self._changed: list[str] = []  # the inputs that the call writes to
        self._last: Any = None  # the output of the last timed call
        self._pulsed = 0.0

    def evidence(self) -> Json:
        return to_json(self._judge.evidence if self._judge else Evidence())

    def open(self, memory_bytes: int, allow_unchecked: bool, passed: str | None, padding: list[int]) -> Json:
        """Prepares the case and gates it, unless an earlier visit's output, `passed`, is to be matched."""
        case = self._case
        self._channel.step("loading its code")
        self._settings.enter_context(importable(case.code))
        if why := devices.absence(self._backend.device) or refusal(case, self._plan, features()):
            raise CaseFailure("unsupported", why)
        if (needed := memory_needed(case, self._plan)) > memory_bytes:
            sizes = f"about {wording.memory(needed)}, and {wording.memory(memory_bytes)} is free"
            raise CaseFailure("error", f"too large for this machine's memory: checking it needs {sizes}")
        self._program: Program = (
            Custom(case, self._plan, self._channel.step) if case.op == "custom" else BuiltIn(case, self._plan)
        )
        self._judge = Judge(self._program.origin, self._reference, case.tolerance)

        self._channel.step("making its inputs", patient=True)
        torch.set_num_threads(1)
        draw = self._inputs.draw()
        self._settings.enter_context(devices.switches(self._backend))
        self._settings.enter_context(torch.no_grad())
        torch.set_num_threads(case.threads)
        if case.raises:
            self._must_raise(case.raises, draw)
            return {"timeable": False}
        self._padding = [torch.empty(size, dtype=torch.uint8) for size in padding]
        self._channel.step("preparing it", patient=not case.code.setup)
        self._subject = Subject(case, self._plan, self._program, draw)
        self._passed = passed
        if passed is None:
            self._gate(allow_unchecked)
        return {"timeable": True}

    def calibrate(self, block_ns: float = clock.BLOCK_NS) -> int:
        """Warms up, and gives the number of calls for a block of this length."""
        calls = clock.calibrate(self.block, block_ns)
        while calls > 1 and self._changed and self._drifts(calls):
            calls //= 2
        return calls

    def block(self, calls: int) -> int:
        """The nanoseconds that so many calls take."""
        if monotonic() - self._pulsed > PULSE_S:
            self._channel.step("the timed calls")
            self._pulsed = monotonic()
        self._last = None  # freed first, so that the call gets the same memory as in any other turn
        self._subject.restore(self._changed)
        elapsed, self._last = self._subject.run(calls)
        return elapsed

    def sample(self, calls: int, budget_ns: float) -> list[float]:
        return clock.sample(self.block, calls, budget_ns)

    def confirm(self, renew: bool) -> Json:
        """Checks the last timed call; with `renew`, one more on new values in the same buffers."""
        if torch.get_num_threads() != self._case.threads:
            threads = f"from {self._case.threads} to {torch.get_num_threads()}"
            raise CaseFailure("wrong", f"the call changed the number of threads {threads}")
        if self._unchecked is None:
            with _when("after the timing"):
                self._confirm_last()
            if renew:
                with _when("on new values after the timing"):
                    self._channel.step("making its inputs", patient=not self._case.code.setup)
                    self._subject.load(self._inputs.draw(1, self._plan.operands))
                    self._check(self._checked_call("a call on new values"))
        return {
            "unchecked": self._unchecked,
            "output": None if self._changed else self._passed,
            "evidence": self.evidence(),
        }

    def _gate(self, allow_unchecked: bool) -> None:
        assert self._judge
        seen = self._checked_call("its first call")
        inputs, values = self._subject.inputs, self._subject.draw.values
        try:
            reference = self._check(seen)
            self._judge.require_substance(reference)
        except CaseFailure as failure:
            if failure.status != "unchecked" or not allow_unchecked:
                raise
            self._unchecked = failure.reason
            self._changed = [name for name in inputs if not holds(inputs[name], values[name])]
        else:
            self._passed = seen.checksum()
            self._changed = [name for name in inputs if name in reference.inputs]

    def _confirm_last(self) -> None:
        if self._changed:  # then the last call did not start from the values that the reference knows
            self._subject.restore(self._changed)
            seen = self._checked_call("a call after the timing")
        else:
            self._channel.step("reading its output", patient=True)
            seen, self._last = observe(self._last), None
        if seen.checksum() != self._passed:
            self._check(seen)

    def _checked_call(self, step: str) -> Observation:
        self._channel.step(step)
        size = math.prod(self._plan.output or ()) * BYTES[self._case.dtype]
        with poisoned(self._backend.device, size):
            output = self._subject.run(1)[1]
        return observe(output)

    def _check(self, seen: Observation) -> Reference:
        assert self._judge
        self._channel.step("the check", patient=True)
        # On one thread: an idle pool would spin beside the next block, and sums stay repeatable.
        torch.set_num_threads(1)
        try:
            return self._judge.judge(seen, self._subject.inputs, self._subject.draw)
        finally:
            torch.set_num_threads(self._case.threads)

    def _reference(self, draw: Draw) -> Reference:
        case = self._case
        code = case.code
        own = code.reference or [code.call, code.setup]
        by = [code.judged_by or code.root, own] if case.op == "custom" else None
        key = [case.op, case.params, case.dtype, draw.key, by]

        def make() -> Entry:
            if by and code.judged_by:
                raise CaseFailure("unchecked", f"the reference from {code.judged_by} is not at hand")
            return self._program.reference(draw.values).to_entry()

        return Reference.from_entry(self._cache.fetch(key, make))

    def _must_raise(self, pattern: str, draw: Draw) -> None:
        self._channel.step("its first call")
        try:
            Subject(self._case, self._plan, self._program, draw).run(1)
        except CaseFailure:
            raise
        except Exception as error:
            if not re.search(pattern, f"{type(error).__name__}: {error}") and not re.search(
                pattern, str(error)
            ):
                raise CaseFailure("error", f"{describe(error)}, which does not match {pattern!r}") from error
        else:
            raise CaseFailure("wrong", f"it should raise an error that matches {pattern!r}, and it returned")

    def _drifts(self, calls: int) -> bool:
        """Whether a block of an in-place op ends in Inf, NaN or subnormals, whose speed is not the op's."""
        start = self._abnormal(1)
        return self._abnormal(calls) > start

    def _abnormal(self, calls: int) -> int:
        self.block(calls)
        count = 0
        for name in self._changed:
            tensor = self._subject.inputs[name]
            if tensor.is_floating_point():
                size = (stored_values(tensor) if is_sparse(tensor) else tensor.to_dense()).abs()
                # Values that have decayed to zero went through the subnormals on their way.
                count += int((~size.isfinite() | (size < torch.finfo(torch.float32).tiny)).sum())
        return count


@contextmanager
def _when(moment: str) -> Iterator[None]:
    try:
        yield
    except CaseFailure as failure:
        raise CaseFailure(failure.status, f"{moment}, {failure.reason}") from failure
