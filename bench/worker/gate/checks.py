"""The gate's one sequence of checks, for a suite's case and for a call in the user's own process alike."""

import itertools
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import Any, Protocol

import torch

from bench.records import CaseFailure
from bench.worker.gate import spare_hardware, vacuity
from bench.worker.gate.derived.derivation import generator_state
from bench.worker.gate.judge import LATE_WORK, Judge
from bench.worker.gate.memory_poisoning import blocks_of, poisoned
from bench.worker.gate.observed_output import Observation, snapshot, tensors_in
from bench.worker.gate.reference import Mismatch
from bench.worker.gate.skipped_work import SLOWER_FACTOR, SkipCheck
from bench.worker.inputs.input_values import Draw, Tensors
from bench.worker.inputs.random_values import seed_kernels
from bench.worker.measure import profiling
from bench.worker.measure.call_timer import CallTimer
from bench.worker.placement.buffers import holds

QUICK_CALL_NS = 5_000_000  # a kernel as quick as this is also checked while its values alternate
CHEAP_CALL_NS = 50_000_000  # and one as quick as this, once more on its first values
ALTERNATIONS = (1, 2, 4, 7) * 2  # calls in a row between the changes, to meet a short cycle at each phase


class DrawSource(Protocol):
    def __call__(self, number: int, renewed: Collection[str], other: str | None = None) -> Draw:
        """The nth set of input values, in which these operands vary. `other` is one of `OTHER_VALUES`."""


@dataclass(frozen=True)
class CheckOptions:
    draw: DrawSource
    device: str
    threads: int
    output_bytes: int | None  # if it is known, for poisoning the memory that the first output will get
    users_code: bool = True  # torch's own kernels are not checked for skipped work, which takes time
    may_use_cores: bool = True  # False in a later visit, whose process goes on to time other cases
    compiles: bool = False  # whether any call may be slow, as a backward is compiled on first use
    step: Callable[[str, bool], None] = lambda doing, may_be_slow: None  # as `Channel.step`
    # Wraps each call and each check on these values, and may add to a failure where it arose.
    locate_failure: Callable[[Tensors], AbstractContextManager[Any]] = nullcontext


class Checks:
    """Call `before_timing`, time the call, and call `after_timing`. Each method raises CaseFailure."""

    def __init__(
        self, timer: CallTimer, judge: Judge, options: CheckOptions, checksum: str | None = None
    ) -> None:
        """With the `checksum` of an output that passed in an earlier visit, `before_timing` is not needed."""
        self._timer, self._call, self._judge, self._options = timer, timer.call, judge, options
        self._passed = {0: checksum}  # by the draw's number
        self.unchecked: str | None = None  # why the case has no reference, where that is allowed
        self._is_random = checksum is None  # until its first call shows otherwise
        self._generator_state = 0  # after the last call that was checked
        self._call_ns = 0  # of the same call
        self._output_shape: tuple[int, ...] = ()  # of the first output
        self._allows_unchecked = False
        self._can_fail_in_full = False  # whether its checks are known to be able to fail at their widest
        self._versioned: list[str] = []  # the weights whose new values it notices only by their versions
        # The memory that the next output is likely to take. Until one is seen, an input's size is a guess.
        known = options.output_bytes
        self._likely_blocks = [(options.device, known)] if known else blocks_of(self._call.inputs.values())

    @property
    def checksum(self) -> str | None:
        """Of the output that passed, if the last timed call of another visit should give the same."""
        return None if self._timer.changed or self._is_random else self._passed[0]

    def before_timing(self, allow_unchecked: bool = False) -> None:
        """Checks the first call, and learns which inputs it writes to."""
        seed_kernels(0)
        state = generator_state()
        self._allows_unchecked = allow_unchecked
        try:
            seen = self._checked_call("its first call")
            self._is_random = self._generator_state != state
            self._output_shape = next((tensor.shape for tensor in seen.tensors.values()), ())
            self._check(seen)
            del seen  # a large output's memory is needed for the next
            self._require_able_to_fail()
        except CaseFailure as failure:
            if failure.status != "unchecked" or not allow_unchecked:
                raise
            self.unchecked, drawn = failure.reason, self._call.draw.values
            changed = (name for name, t in self._call.inputs.items() if not holds(t, drawn[name]))
            self._timer.changed = list(dict.fromkeys([*self._timer.changed, *changed]))
        else:
            self._judge.note_tolerance()

    def after_timing(self, profile: Callable[[], int | None] | None = None) -> None:
        """Checks the last timed call, runs `profile`, and then checks new values.

        If `profile` makes one call, it may give the number of operators that this ran.
        """
        self._check_timed_calls()
        profiled = profile() if profile else None
        if self.unchecked is None:
            with _when("on new values after the timing"):
                if self._options.users_code:
                    self._check_that_timed_calls_work(profiled)
                else:
                    self._load(self._draw(1))
                    self._check(self._checked_call("a call on new values"))
            if self._judge.has_derived and not self._can_fail_in_full:  # only new values needed a full bound
                self.restore_first_values()
                try:
                    self._require_able_to_fail()
                except CaseFailure as failure:
                    if failure.status != "unchecked" or not self._allows_unchecked:
                        raise
                    self.unchecked = failure.reason

    def after_later_timing(self, gate_ns: float) -> None:
        """Checks the last timed call. A kernel that is far faster than in the gate may be skipping work."""
        self._check_timed_calls()
        if (
            self._options.users_code
            and self.unchecked is None
            and gate_ns > SLOWER_FACTOR * self._timer.fastest_ns
        ):
            with _when("on new values after the timing"):
                self._check_that_timed_calls_work(None)

    def restore_first_values(self) -> None:
        if self._call.draw.key != (first := self._draw(0)).key:
            self._announce_change(self._versioned)
            self._load(first)
        self._timer.restore()

    def each_stage(self, stages: Iterable[tuple[str, Any]]) -> None:
        """Checks a first call of the kernel that each stage of a rewrite leaves."""
        self._options.step("the rewrite", True)
        for stage, kernel in stages:
            self._call.kernel = kernel
            with _when(f"after {stage}"):
                self.before_timing()

    def repeated_calls(self, calls: int) -> None:
        for number in range(calls):
            with _when(f"in call {number + 2}"):
                self._check_unless_same(self._checked_call("a repeated call"))

    def _require_able_to_fail(self) -> None:
        """Raises `unchecked` if a plainly wrong answer would pass, on other values too."""
        self._can_fail_in_full = self._judge.has_derived
        with self._checking():
            reference = self._judge.reference(self._call.draw)
            self._timer.changed = [name for name in self._call.inputs if name in reference.inputs]
            search = vacuity.Search(reference, self._call.draw.values, self._judge.tolerance)
        while self._call.renewable and (attempt := search.next_values()):
            try:
                self._announce_change(self._call.renewable[1:])
                self._load(self._options.draw(attempt.number, self._call.renewable, attempt.kind))
                with self._checking():
                    other = self._judge.reference(self._call.draw)
                if not (names := search.made_checkable(attempt, other)):
                    continue
                seen = self._checked_call(f"a call on {attempt.words}")
            except Exception:  # these values are outside the domain of the reference or the kernel
                continue
            with _when(f"on {attempt.words}"):
                self._check(seen, only=names)
            search.accept(attempt, other)
        if search.has_tried:
            self._announce_change(self._call.renewable[1:])
            self._load(self._draw(0))
        if reason := search.reason():
            self._judge.forget_figures()
            raise CaseFailure("unchecked", reason)
        self._judge.notes += search.notes

    def _check_timed_calls(self) -> None:
        require_threads(self._options.threads)
        if self.unchecked is None:
            self._check_last_timed_call()
        self._timer.last_output = None

    def _check_last_timed_call(self) -> None:
        with _when("after the timing"):
            # Either kind did not start from the values, or the random state, that the reference knows.
            if self._timer.changed or self._is_random:
                seen = self._checked_call("a call after the timing")
            else:
                self._options.step("reading its output", True)
                seen = self._call.observe(self._timer.last_output)
            self._check_unless_same(seen)

    def _check_that_timed_calls_work(self, profiled: int | None) -> None:
        """A time counts only if the kernel does the same work on values that it has not seen."""
        first, second = self._draw(0), self._draw(1)
        varied = [name for name in self._call.renewable if not holds(first.values[name], second.values[name])]
        # Work on the weights may be kept between calls. Work on the input may not.
        main = _main_input({name: first.values[name] for name in varied}, self._output_shape)

        def load_input(number: int) -> None:
            new = self._options.draw(number, [main] if main else self._call.renewable)
            values = first.values | {name: new.values[name] for name in new.values.keys() & {main}}
            self._load(replace(new, values=values, key={**new.key, "only": main}))

        is_single_threaded = self._options.threads == 1 and self._options.device == "cpu"
        skip_check = SkipCheck(self._timer, load_input, itertools.count(3), is_single_threaded)
        self._options.step("a profiled call", self._options.compiles)
        in_timed_calls = skip_check.repeated_operators(profiled)
        weights = [name for name in varied if name != main and name in self._call.inputs]
        on_new_values, on_new_input_ns = self._check_new_values(first, second, main, weights)

        # That call was watched, which may have slowed it.
        if on_new_input_ns < CHEAP_CALL_NS or skip_check.is_slow(on_new_input_ns):
            self._announce_change(self._versioned)
            load_input(2)
            on_new_input_ns = self._timer.once()[0]
            self._load(first)  # only the input changes here, and nothing tells the kernel so
            self._check_unless_same(self._checked_call("a call on the first values again"))
        for calls, draw in zip(ALTERNATIONS, itertools.cycle((second, first)), strict=False):
            if on_new_input_ns < QUICK_CALL_NS:
                self._timer.repeat(calls)
                self._announce_change(self._versioned)
                self._load(draw)
                self._check_unless_same(self._checked_call("a call on other values"))
        if varied:
            if on_new_values > in_timed_calls and self._timer.runs_python:
                skip_check.require_same_operators()
            skip_check.require_timed_speed(on_new_input_ns)

    def _check_new_values(self, first: Draw, second: Draw, main: str, weights: list[str]) -> tuple[int, int]:
        """In the same buffers, so that no address shows the change. Gives the call's operators and time."""

        def check() -> int:
            if weights:  # they change first, so that only the input shows the kernel that it has work to do
                self._announce_change(self._versioned)
                values = second.values | {main: first.values[main]}
                self._load(replace(second, values=values, key={**second.key, "but": main}))
                self._options.step("a call on new values", self._options.compiles)
                self._timer.once()
            self._load(second)
            operators, seen = self._counted_call()
            self._check(seen)
            return operators

        try:
            return check(), self._call_ns
        except Mismatch:
            if not weights:
                raise
        self._versioned = weights
        operators = check()
        self._judge.notes.append("it keeps work on its weights between calls, which its time leaves out")
        return operators, self._call_ns

    def _announce_change(self, weights: list[str]) -> None:
        """Raises the weights' version counters, as an optimiser's step would."""
        for name in self._call.inputs.keys() & weights:
            torch.autograd.graph.increment_version(self._call.inputs[name])

    def _draw(self, number: int) -> Draw:
        return self._options.draw(number, self._call.renewable)

    def _load(self, draw: Draw) -> None:
        self._options.step("loading new values", not self._options.users_code)
        self._call.load(draw)

    def _counted_call(self) -> tuple[int, Observation]:
        counts: list[int] = []

        def call() -> Any:
            count, result = profiling.count_operators(self._call_once)
            counts.append(count)
            return result

        seen = self._checked_call("a call on new values", call)
        return counts[0], seen

    def _call_once(self) -> tuple[Any, list[bytes]]:
        self._call_ns, output = self._timer.repeat(1, restore=False)
        return output, snapshot(output) if self._options.users_code else []

    def _checked_call(self, step: str, call: Callable[[], Any] | None = None) -> Observation:
        options = self._options
        options.step(step, options.compiles)
        self._timer.restore()
        if self._is_random:
            seed_kernels(self._call.draw.number)
        with options.locate_failure(self._call.draw.values), poisoned(self._likely_blocks):
            output, at_return = (call or self._call_once)()
        self._generator_state = generator_state()
        seen = self._call.observe(output)
        self._likely_blocks = blocks_of(tensors_in(output).values())
        if at_return and snapshot(output) != at_return:
            raise Mismatch(LATE_WORK)
        return seen

    def _check_unless_same(self, seen: Observation) -> None:
        if seen.checksum != self._passed.get(self._call.draw.number):
            self._check(seen)

    def _check(self, seen: Observation, only: Collection[str] | None = None) -> None:
        draw, checksum = self._call.draw, seen.checksum
        try:
            with self._checking(), self._options.locate_failure(draw.values):
                self._judge.judge(seen, self._call.inputs, draw, only)
        except Mismatch:
            self._require_same_random_numbers(draw)
            raise
        if only is None:
            self._passed[draw.number] = checksum

    def _checking(self) -> AbstractContextManager[None]:
        self._options.step("the check", True)
        return spare_hardware.checking(self._options.device, self._options.may_use_cores)

    def _require_same_random_numbers(self, draw: Draw) -> None:
        """A random kernel that draws its numbers in another way than the reference is not thereby wrong."""
        if self._judge.generator_state(draw) in (None, self._generator_state):
            return
        if len({self._call.observe(self._timer.once()[1]).checksum for _ in range(2)}) > 1:
            self._judge.forget_figures()
            reason = "the kernel draws other random numbers than the reference does from the same seed"
            raise CaseFailure("unchecked", reason)


def require_threads(wanted: int) -> None:
    if (threads := torch.get_num_threads()) != wanted:
        raise CaseFailure("wrong", f"the call changed the number of threads from {wanted} to {threads}")


def _main_input(operands: Tensors, output_shape: tuple[int, ...]) -> str:
    """The first operand that is most like a batch: dense, not a vector, and as long as the output."""

    def likeness(name: str) -> tuple[bool, ...]:
        tensor = operands[name]
        return not tensor.is_sparse, tensor.dim() > 1, tensor.shape[:1] == output_shape[:1]

    return max(operands, key=likeness, default="")


@contextmanager
def _when(moment: str) -> Iterator[None]:
    try:
        yield
    except CaseFailure as failure:
        raise CaseFailure(failure.status, f"{moment}, {failure.reason}") from failure
