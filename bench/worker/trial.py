"""One visit to one case. Its public methods are the commands that the controller sends, in their order."""

import math
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from time import monotonic, perf_counter_ns
from typing import Any

import torch

from bench import wording
from bench.catalog.backends import backend_named
from bench.catalog.cost import input_bytes, memory_needed
from bench.catalog.dtypes import BYTES
from bench.catalog.ops import OPS
from bench.catalog.support import refusal
from bench.records import Case, CaseFailure, Evidence, Json, to_json
from bench.worker import clock, profiling
from bench.worker.backends import devices
from bench.worker.backward import Backward
from bench.worker.build import features
from bench.worker.cache import Cache
from bench.worker.channel import Channel
from bench.worker.code import importable, versions
from bench.worker.driver import Driver
from bench.worker.extensions import Extensions
from bench.worker.faults import describe
from bench.worker.gate import memory
from bench.worker.gate.judge import Judge, holds
from bench.worker.gate.observation import Observation
from bench.worker.gate.poison import poisoned
from bench.worker.gate.reference import Reference
from bench.worker.inputs.draws import Draw, Inputs
from bench.worker.metal import rewrite
from bench.worker.programs import program_for
from bench.worker.programs.model import Model
from bench.worker.references import References
from bench.worker.repro import script
from bench.worker.repro.expected import imported_from, save_expected
from bench.worker.rotation import Rotation, last_level_cache
from bench.worker.seating import Seating
from bench.worker.subject import Forward, Subject

PULSE_S = 0.05  # between signs of life while timing: rare enough not to disturb, and below any useful timeout


class Trial:
    def __init__(self, case: Case, room: Json, channel: Channel, scratch: Path, settings: ExitStack) -> None:
        """`room` has the memory that the case may take, and where this build's compiled libraries are."""
        self._case, self._channel, self._settings = case, channel, settings
        self._memory_bytes = room["memory_bytes"]
        self._extensions = Extensions(Path(room["libraries"]), room["build"], scratch, channel)
        self._plan = OPS[case.op].plan(case.params)
        self._backend = backend_named(case.backend)
        self._cache = Cache(scratch / "cache")
        self._inputs = Inputs(self._plan, case.dtype, self._cache, scratch / "data")
        self._judge: Judge | None = None
        self._seen = Evidence()  # what the judge has no part in
        self._unchecked: str | None = None
        self._passed: str | None = None  # the checksum of an output that the gate has passed
        self._last: Any = None  # the output of the last timed call
        self._fastest_ns = math.inf  # of a timed call
        self._checked_ns = 0  # of the last call that was checked
        self._pulsed = 0.0
        self._seating: Seating | None = None

    def evidence(self) -> Json:
        judged = self._judge.evidence if self._judge else Evidence()
        return to_json(
            replace(self._seen, reference=judged.reference, bound_used=judged.bound_used, notes=judged.notes)
        )

    def open(
        self,
        allow_unchecked: bool,
        passed: str | None,
        padding: list[int],
        declared: bool,
        second_order: bool,
    ) -> Json:
        """Prepares the case and gates it, unless an earlier visit's output, `passed`, is to be matched.

        Without `declared`, the case is tried whatever the catalog says, which is how that is tested.
        """
        case = self._case
        if second_order:  # its outputs are then the gradients
            self._plan = replace(self._plan, output=None)
        self._admit(declared, second_order)
        self._channel.step("making its inputs", patient=True)
        torch.set_num_threads(1)
        draw = self._inputs.draw()
        self._settings.enter_context(devices.switches(self._backend))
        self._settings.enter_context(torch.set_grad_enabled(case.pass_ == "backward"))
        torch.set_num_threads(case.threads)
        if case.raises:
            self._must_raise(case.raises, draw)
            return {"timeable": False, "evidence": self.evidence()}
        self._padding = [torch.empty(size, dtype=torch.uint8) for size in padding]
        self._driver = self._prepare(draw)
        if self._backend.rewrite:
            self._check_rewrite()
            return {"timeable": False, "evidence": self.evidence()}
        self._passed = passed
        if passed is None:
            self._gate(allow_unchecked)
        if case.cold:
            self._make_cold()
        return {"timeable": True, "evidence": self.evidence()}

    def calibrate(self, block_ns: float = clock.BLOCK_NS) -> int:
        """Warms up, and gives the number of calls for a block of this length."""
        calls = self._driver.steady_calls(clock.calibrate(self.block, block_ns))
        if self._driver.changed and self._driver.rotation:  # warming up may have used a copy twice over
            self._driver.rotation.used = self._driver.rotation.copies
        return calls

    def block(self, calls: int) -> int:
        """The nanoseconds that so many calls take."""
        if monotonic() - self._pulsed > PULSE_S:
            self._channel.step("the timed calls")
            self._pulsed = monotonic()
        self._last = None  # freed first, so that the call gets the same memory as in any other turn
        elapsed, self._last = self._driver.block(calls)
        self._fastest_ns = min(self._fastest_ns, elapsed / calls)
        return elapsed

    def turn(self, calls: int) -> int:
        """A block on cores that another process has in between."""
        self._seating = self._seating or Seating()
        with self._seating.freed():
            return self.block(calls)

    def sample(self, calls: int, budget_ns: float) -> list[float]:
        return clock.sample(self.block, calls, budget_ns)

    def confirm(self, renew: bool) -> Json:
        """Checks the last timed call. With `renew`, profiles one, and checks new values too."""
        if torch.get_num_threads() != self._case.threads:
            threads = f"from {self._case.threads} to {torch.get_num_threads()}"
            raise CaseFailure("wrong", f"the call changed the number of threads {threads}")
        if self._unchecked is None:
            with _when("after the timing"):
                self._confirm_last()
        dispatches = self._profile() if renew else 0
        if renew and self._unchecked is None:
            with _when("on new values after the timing"):
                self._confirm_renewed()
        output = None if self._driver.changed else self._passed
        return {
            "unchecked": self._unchecked,
            "output": output,
            "dispatches": dispatches,
            "evidence": self.evidence(),
        }

    def repeat(self, calls: int) -> None:
        """Checks each of so many calls."""
        for number in range(calls):
            if (seen := self._checked_call("a repeated call")).checksum() != self._passed:
                with _when(f"in call {number + 2}"):
                    self._check(seen)

    def load(self) -> list[str]:
        """Loads the case's code and runs none of it. Gives the modules beside the suite that it imported."""
        self._admit()
        return imported_from(Path(self._case.code.root))

    def save_reference(self, folder: str) -> Json:
        """For a script, after `load`."""
        assert self._judge
        case, watched = self._case, script.watched_operands(self._case, self._plan)
        self._settings.enter_context(torch.set_grad_enabled(case.pass_ == "backward"))
        first, notes = self._inputs.draw(), []
        try:
            if case.pass_ == "backward":  # the incoming gradients take their shapes from the forward call
                first = self._prepare(first).subject.draw
            self._channel.step("the check", patient=True)
            renewed = self._inputs.draw(1, watched)
            save_expected(
                Path(folder), self._judge.reference, first, renewed, watched, list(self._plan.operands)
            )
        except Exception as error:
            notes.append(f"the script makes the call but cannot check it: {describe(error)}")
        return {"modules": imported_from(Path(case.code.root)), "notes": notes}

    def write_script(self, path: str, heading: list[str], env: dict[str, str]) -> None:
        if self._case.op == "model":
            raise CaseFailure(
                "unsupported", "it is a whole model; `bench capture --only` makes a case of a layer"
            )
        if self._plan.refusal:
            raise CaseFailure("unsupported", self._plan.refusal)
        self._check_memory()
        self._channel.step("making its inputs", patient=True)
        program = program_for(self._case, self._plan, self._channel.step)
        script.write_script(Path(path), self._case, self._plan, program, self._inputs.draw(), heading, env)

    def _admit(self, declared: bool = True, second_order: bool = False) -> None:
        """Refuses what cannot run here, and loads the code of what can."""
        case, device = self._case, self._backend.device
        self._channel.step("loading its code")
        self._settings.enter_context(importable(case.code))
        if why := devices.absence(device) or (declared and refusal(case, self._plan, features())):
            raise CaseFailure("unsupported", why)
        self._check_memory()
        self._extensions.load(case.code)
        self._program = program_for(case, self._plan, self._channel.step, second_order)
        self._kernel = self._program.load()
        self._seen = Evidence(device=devices.model(device), extensions=versions(case.code))
        self._references = References(case, self._plan, self._program, self._cache)
        self._judge = Judge(self._program.origin, self._references.reference, case.tolerance)
        if self._backend.rewrite and rewrite.supply_ops(self._extensions):
            self._judge.notes.append(rewrite.STAND_IN_NOTE)

    def _check_memory(self) -> None:
        if (needed := memory_needed(self._case, self._plan)) > self._memory_bytes:
            sizes = f"about {wording.memory(needed)}, and {wording.memory(self._memory_bytes)} is free"
            raise CaseFailure("error", f"too large for this machine's memory: checking it needs {sizes}")

    def _prepare(self, draw: Draw) -> Driver:
        case = self._case
        # Scripting and compiling are slow, but with the user's code in them they may also hang.
        self._channel.step("preparing it", patient=case.mode == "compile" or not case.code.call)
        start = perf_counter_ns()
        subject: Subject
        subject = forward = Forward(case, self._plan, self._program, self._kernel, draw)
        devices.synchroniser(self._backend.device)()
        self._seen = replace(self._seen, prepare_ns=perf_counter_ns() - start)
        if case.pass_ == "backward":
            self._channel.step("the forward call", patient=not case.code.call)
            subject = Backward(forward, self._plan, self._references.kinks)
        return Driver(subject, self._backend.device, case.cold)

    def _load(self, number: int) -> None:
        self._channel.step("loading new values", patient=not self._case.code.call)
        subject = self._driver.subject
        subject.load(self._inputs.draw(number, subject.renewable))

    def _confirm_renewed(self) -> None:
        self._load(1)
        self._check(self._checked_call("a call on new values"))
        if not self._case.code.call:  # torch's own kernels play no tricks, and the rest takes time
            return
        on_new_ns = self._checked_ns
        # A kernel that does its work on only some calls cannot do it on two in a row.
        self._load(0)
        if (seen := self._checked_call("a call on the first values again")).checksum() != self._passed:
            self._check(seen)
        if memory.suspicious(on_new_ns, self._fastest_ns):
            memory.check_for_memory(self._load_and_call, first_draw=2)

    def _load_and_call(self, number: int) -> int:
        self._load(number)
        self._channel.step("a call on new values")
        return self._driver.once()[0]

    def _gate(self, allow_unchecked: bool) -> None:
        assert self._judge
        subject = self._driver.subject
        seen = self._checked_call("its first call")
        try:
            reference = self._check(seen)
            self._judge.require_substance(reference)
        except CaseFailure as failure:
            if failure.status != "unchecked" or not allow_unchecked:
                raise
            self._unchecked = failure.reason
            self._driver.changed = [
                n for n, t in subject.inputs.items() if not holds(t, subject.draw.values[n])
            ]
        else:
            self._passed = seen.checksum()
            self._driver.changed = [name for name in subject.inputs if name in reference.inputs]

    def _check_rewrite(self) -> None:
        subject = self._driver.subject
        self._channel.step("the rewrite", patient=True)
        for stage, rewritten in rewrite.stages(subject.kernel, model=self._case.op == "model"):
            subject.kernel = rewritten
            with _when(f"after {stage}"):
                self._gate(allow_unchecked=False)

    def _make_cold(self) -> None:
        assert self._judge
        self._channel.step("copying its inputs", patient=True)
        subject, cache_bytes = self._driver.subject, last_level_cache(self._backend.device)
        size = input_bytes(self._case, self._plan, subject.renewable)
        self._driver.rotation = Rotation(subject.copy, size, cache_bytes)
        if not self._driver.rotation.outgrows_cache:
            self._judge.notes.append(
                f"its inputs are too small to fill a cache of {wording.memory(cache_bytes)}"
            )
        if len(subject.renewable) < len(self._plan.operands):
            self._judge.notes.append("only its arguments are cold: the module holds one copy of its weights")

    def _profile(self) -> int:
        assert self._judge
        self._channel.step("a profiled call")
        subject, self._last = self._driver.subject, None
        changed, self._driver.changed = self._driver.changed, []  # or restoring them would be profiled too
        subject.restore(changed, [subject.variables])
        kernels, peak, dispatches = profiling.profile(self._driver.once, self._backend.device)
        self._driver.changed = changed
        self._seen = replace(self._seen, kernels=kernels, peak_bytes=peak)
        if note := profiling.served_by_another(self._backend, kernels):
            self._judge.notes.append(note)
        return dispatches

    def _confirm_last(self) -> None:
        if self._driver.changed:  # then the last call did not start from the values that the reference knows
            seen = self._checked_call("a call after the timing")
        else:
            self._channel.step("reading its output", patient=True)
            seen, self._last = self._driver.subject.observe(self._last), None
        if seen.checksum() != self._passed:
            self._check(seen)

    def _checked_call(self, step: str) -> Observation:
        self._channel.step(step, patient=self._case.mode == "compile")  # a backward is compiled on first use
        size = math.prod(self._plan.output or ()) * BYTES[self._case.dtype]
        with self._naming_the_layer(), poisoned(self._backend.device, size):
            self._checked_ns, output = self._driver.once()
        return self._driver.subject.observe(output)

    def _check(self, seen: Observation) -> Reference:
        assert self._judge
        self._channel.step("the check", patient=True)
        # On one thread: an idle pool would spin beside the next block, and sums stay repeatable.
        torch.set_num_threads(1)
        try:
            with self._naming_the_layer():
                return self._judge.judge(seen, self._driver.subject.inputs, self._driver.subject.draw)
        finally:
            torch.set_num_threads(self._case.threads)

    def _naming_the_layer(self) -> AbstractContextManager[None]:
        program, values = self._program, self._driver.subject.draw.values
        return program.naming_the_layer(values) if isinstance(program, Model) else nullcontext()

    def _must_raise(self, pattern: str, draw: Draw) -> None:
        try:
            driver = self._prepare(draw)
            self._channel.step("its first call")
            driver.once()
        except CaseFailure:
            raise
        except Exception as error:
            if not any(re.search(pattern, text) for text in (str(error), f"{type(error).__name__}: {error}")):
                raise CaseFailure("error", f"{describe(error)}, which does not match {pattern!r}") from error
        else:
            raise CaseFailure("wrong", f"it should raise an error that matches {pattern!r}, and it returned")


@contextmanager
def _when(moment: str) -> Iterator[None]:
    try:
        yield
    except CaseFailure as failure:
        raise CaseFailure(failure.status, f"{moment}, {failure.reason}") from failure
