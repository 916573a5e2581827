"""The gate's one sequence of checks, for a suite's case and for a call in the user's own process alike."""

import itertools
import math
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import torch

from bench import wording
from bench.records import CaseFailure, Tolerance
from bench.worker.gate.answers import spare_hardware
from bench.worker.gate.checking import dependence, vacuity
from bench.worker.gate.checking.memory_poisoning import blocks_of, poisoned
from bench.worker.gate.checking.other_weights import OtherWeights
from bench.worker.gate.checking.skipped_work import SLOWER_FACTOR, SkipCheck
from bench.worker.gate.comparing.judge import LATE_WORK, Judge
from bench.worker.gate.comparing.observed_output import Observation, observe, snapshot, tensors_in
from bench.worker.gate.derived.derivation import generator_state
from bench.worker.gate.reference import Mismatch, Reference
from bench.worker.inputs.input_values import Draw, Tensors
from bench.worker.inputs.operator_domains import Domain
from bench.worker.inputs.random_values import seed_kernels
from bench.worker.inputs.varied_values import kinds_of_values
from bench.worker.measure import profiling
from bench.worker.measure.call_timer import CallTimer
from bench.worker.placement.buffers import holds, views_of
from bench.worker.process.error_messages import describe

QUICK_CALL_NS = 5_000_000  # a kernel as quick as this is also checked while its values alternate
CHEAP_CALL_NS = 50_000_000  # and one as quick as this, once more on its first values
ALTERNATIONS = (1, 2, 4, 7) * 2  # calls in a row between the changes, to meet a short cycle at each phase
PLAINLY_WRONG_DB = 10  # of SQNR: on other values than a tolerance was set for, only less than this is wrong
_DOMAIN = "if the kernel is meant only for values like the benchmark's own, set `whole_domain`"
_UNMATCHED = (
    "it holds its weights in a form that cannot be matched with the reference's, so no others were tried"
)
_FIXED = "its conversion copies the model's weights, so no others were tried"
_UNWRITTEN = "those that are NaN come from memory that was never written"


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
    whole_domain: bool = False  # as in a suite
    domain: Domain = field(default_factory=Domain)  # which other values must keep to
    weights: OtherWeights | None = None  # if the reference is a module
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
        self._first_result: dependence.FirstResult | None = None
        self._views: dict[str, str] = {}  # of the last call that was checked
        self._left: tuple[Tensors, list[bytes]] = {}, []  # its inputs, and their memory as it returned
        self._has_moved = False  # whether a call on other inputs has given another
        self._first = self._loaded = self._call.draw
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
            self._check(seen)
            if self._options.users_code:
                self._first_result = dependence.FirstResult.of(seen, self._call.inputs)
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
            try:
                self._require_dependence()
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

    def one_call(self) -> None:
        """All that a variation needs: the case's own checks have shown that they can fail."""
        self._check_unless_same(self._checked_call("its first call"))
        drawn = self._call.draw.values
        self._timer.changed = [name for name, t in self._call.inputs.items() if not holds(t, drawn[name])]

    def measure_accuracy(self, reference: Reference) -> None:
        """Of a call on the first values, against this in place of the reference that it passed."""
        self._judge.measure_accuracy(self._checked_call("a call on the first values again"), reference)

    def last_elements_read(self) -> list[str]:
        """The inputs whose last element moves the result. A kernel that drops a partial block misses it."""
        first, read = self._draw(0), []
        self._load(first)
        before = self._checked_call("a call").checksum
        for name, values in first.values.items():
            if name in self._call.renewable and values.is_floating_point() and values.numel():
                changed = values.to_dense().clone()
                changed[(-1,) * changed.dim()] = 2 * changed.float().abs().max() + 1
                self._announce_change([name])
                self._load(replace(first, values=first.values | {name: changed}))
                if self._checked_call("a call on new values").checksum != before:
                    read.append(name)
        return read

    def _require_able_to_fail(self) -> None:
        """Raises `unchecked` if a plainly wrong answer would pass, on other values too."""
        with self._checking():
            reference = self._judge.reference(self._call.draw)
            self._timer.changed = [name for name in self._call.inputs if name in reference.inputs]
            search = vacuity.Search(reference, self._call.draw.values, self._judge.tolerance)
        self._require_copies(reference)
        while self._call.renewable and (attempt := search.next_values()):
            if attempt.kind and self._options.whole_domain:
                break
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
            search.accept(attempt, names)
            self._has_moved = True
        if search.has_tried:
            self._announce_change(self._call.renewable[1:])
            self._load(self._draw(0))
        if reason := search.reason():
            self._judge.forget_figures()
            raise CaseFailure("unchecked", reason)
        self._judge.notes += search.notes

    def _require_copies(self, reference: Reference) -> None:
        """The reference is given contiguous inputs, so it shows nothing of others."""
        for name, source in self._views.items():
            is_new = name in reference.outputs and reference.outputs[name].is_new
            if is_new and source not in reference.inputs and self._call.inputs[source].is_contiguous():
                self._judge.forget_figures()
                raise Mismatch(f"{name} shares the memory of {source}, where the reference gives a copy")

    def _require_dependence(self) -> None:
        """Raises `unchecked` if the result is the same on any values. Most have moved by now."""
        first, call = self._first_result, self._call
        if not first or self._has_moved:
            return
        # Inputs that cannot be varied, or a result that is left in one, may be all that matters.
        if not call.renewable or self._timer.changed or call.inputs.keys() - call.renewable:
            return
        if not any(sample.any() for sample in first.samples.values()):  # zeros have been judged already
            return
        for kind in dependence.KINDS:
            try:
                self._announce_change(self._versioned)
                self._load(self._options.draw(1, call.renewable, kind))
                has_moved = first.differs_from(seen := self._checked_call("a call on new values"))
                if has_moved and kind != dependence.KINDS[-1]:  # or only these values can show a fault
                    return
                with self._checking():
                    is_allowed = not (kind and self._options.whole_domain)
                    is_in_domain = is_allowed and self._judge.is_defined(call.draw, self._first)
            except Exception:  # these values are outside the domain of the reference or the kernel
                continue
            if is_in_domain:  # the kernel may have remembered its answer
                with _when(f"on {kind or 'new values'} after the timing"):
                    self._check(seen)
                if has_moved:
                    return
        self._judge.forget_figures()
        raise CaseFailure("unchecked", dependence.CONSTANT)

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
                self._left = {}, []
                seen = self._call.observe(self._timer.last_output)
            self._output_shape = next((tensor.shape for tensor in seen.tensors.values()), ())
            self._check_unless_same(seen)

    def _check_that_timed_calls_work(self, profiled: int | None) -> None:
        """A time counts only if the kernel does the same work on values that it has not seen."""
        try:
            self._check_work_on(self._draw(0), self._draw(1), profiled)
        finally:
            if self._options.weights:
                self._options.weights.load({})

    def _check_work_on(self, first: Draw, plain: Draw, profiled: int | None) -> None:
        varied = [name for name in self._call.renewable if not holds(first.values[name], plain.values[name])]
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
        second, on_new_values, on_new_input_ns = self._check_varied_values(first, plain, varied, main)

        # That call was watched, which may have slowed it.
        is_timed_again = on_new_input_ns < CHEAP_CALL_NS or skip_check.is_slow(on_new_input_ns)
        self._announce_change(self._versioned)
        # A kernel that is a call behind with its weights has passed so far.
        if len(varied) > 1 and on_new_input_ns >= QUICK_CALL_NS:
            self._load(first)
            self._check_unless_same(self._checked_call("a call on the first values again"))
        if is_timed_again:
            # The plain values are still new to the kernel if it has seen them only in another form.
            load_input(2 if second.values.get(main) is plain.values.get(main) else 1)
            on_new_input_ns, output = self._timer.once()
            if self._first_result and not self._has_moved:
                self._has_moved = self._first_result.differs_from(self._call.observe(output))
            del output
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

    def _check_varied_values(
        self, first: Draw, plain: Draw, varied: list[str], main: str, may_vary_weights: bool = True
    ) -> tuple[Draw, int, int]:
        """Checks the widest kind of new values that suits the reference, and gives them as well.

        After a failure it goes on to plainer ones, so that the refusal names the plainest that shows it.
        """
        fault = None
        for draw in self._varied_draws(plain, varied, main, may_vary_weights):
            try:
                if not self._suits_reference(draw):
                    continue
                found = self._check_new_values(first, draw, main)
                break
            except CaseFailure as failure:
                if failure.status != "wrong":  # such as a reference that cannot serve on these values
                    continue
                fault_here = f"with {draw.varied}, {failure.reason}"
            except Exception as error:  # to refuse an input is honest
                self._judge.notes.append(f"it refuses values with {draw.varied}: {describe(error)}")
                continue
            if draw.weights and self._options.weights and self._options.weights.are_unmatched():
                self._judge.notes.append(_UNMATCHED)
                return self._check_varied_values(first, plain, varied, main, may_vary_weights=False)
            with self._checking():
                # Other weights alone are as well conditioned as the module's own.
                if draw.values is plain.values or not self._judge.is_ill_conditioned(self._call.draw):
                    fault = fault_here
        else:
            draw, found = plain, self._check_new_values(first, plain, main)
        if fault:
            self._judge.forget_figures()
            raise Mismatch(f"{fault}; {_DOMAIN}")
        return draw, *found

    def _varied_draws(self, plain: Draw, varied: list[str], main: str, with_weights: bool) -> Iterator[Draw]:
        if self._options.whole_domain:
            return
        self._options.step("making its inputs", True)
        other = self._options.weights
        weights = other.draw() if other and with_weights else {}
        if other and weights and other.are_fixed:
            self._judge.notes.append(_FIXED)
            weights = {}
        key = {**plain.key, "main": main, "weights": other.places if other and weights else None}
        constants = {*self._call.inputs, *self._call.renewable} - {*varied, *self._timer.changed}
        signs_only = bool(self._judge.tolerance)  # which was set for these magnitudes
        for words, values in kinds_of_values(plain.values, varied, main, sorted(constants), signs_only):
            valid = self._options.domain.refitted(plain.values, values, named := key | {"varied": words})
            yield Draw(valid, named, plain.number, words, weights)
        if weights:
            some = ", ".join(name.partition(".")[2] for name in itertools.islice(weights, 2))
            more = f" and {wording.count(len(weights) - 2, 'more constant')}" if len(weights) > 2 else ""
            yield Draw(plain.values, key, plain.number, f"other weights in {some}{more}", weights)

    def _suits_reference(self, draw: Draw) -> bool:
        """Asked before the kernel sees them. Strides that overlap may not hold the values."""
        try:
            self._load(draw)
            loaded, inputs = self._call.draw, self._call.inputs.items()
            strided = ((n, t) for n, t in inputs if t.layout == torch.strided and not t.is_contiguous())
            with self._checking():
                is_held = all(holds(tensor, loaded.values[name]) for name, tensor in strided)
                return is_held and self._judge.is_defined(loaded, self._first)
        except Exception:
            return False

    def _check_new_values(self, first: Draw, second: Draw, main: str) -> tuple[int, int]:
        """In the same buffers, so that no address shows the change. Gives the call's operators and time."""
        others = (name for name in self._call.inputs if name != main)
        weights = [name for name in others if not holds(first.values[name], second.values[name])]

        def check() -> int:
            if weights:  # they change first, so that only the input shows the kernel that it has work to do
                self._announce_change(self._versioned)
                values = second.values | {name: first.values[name] for name in first.values.keys() & {main}}
                self._load(replace(second, values=values, key={**second.key, "but": main}))
                self._options.step("a call on new values", self._options.compiles)
                self._timer.once()
            if self._loaded is not second:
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
        try:
            operators = check()
        except Mismatch:
            self._versioned = []
            raise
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
        if self._options.weights:
            self._options.weights.load(draw.weights)
        self._call.load(draw)
        self._loaded = draw

    def _counted_call(self) -> tuple[int, Observation]:
        counts: list[int] = []

        def call() -> Any:
            count, result = profiling.count_operators(self._call_once)
            counts.append(count)
            return result

        seen = self._checked_call("a call on new values", call)
        return counts[0], seen

    def _call_once(self) -> tuple[Any, list[bytes]]:
        inputs = self._call.inputs
        self._call_ns, output = self._timer.repeat(1, restore=False)
        if not self._options.users_code:
            return output, []
        # Until the first call has been judged, it may write to any.
        watched = {n: t for n, t in inputs.items() if n in self._timer.changed or not self._passed[0]}
        self._left = watched, snapshot(watched)
        return output, snapshot(output)

    def _checked_call(
        self, step: str, call: Callable[[], Any] | None = None, on_zeros: bool = False
    ) -> Observation:
        options = self._options
        options.step(step, options.compiles)
        self._timer.restore()
        if self._is_random:
            seed_kernels(self._call.draw.number)
        with self._locating_failure(), poisoned(self._likely_blocks, on_zeros):
            output, at_return = (call or self._call_once)()
        self._generator_state = generator_state()
        seen = self._call.observe(output)
        self._likely_blocks = blocks_of((outputs := tensors_in(output)).values())
        if at_return and snapshot(output) != at_return:
            raise Mismatch(LATE_WORK)
        self._require_inputs_as_left()
        self._views = views_of(outputs, self._call.inputs)
        return seen

    def _require_inputs_as_left(self) -> None:
        if snapshot(self._left[0]) != self._left[1]:
            raise Mismatch(LATE_WORK)

    def _written(self) -> Tensors:
        return {name: tensor for name, tensor in self._call.inputs.items() if name in self._timer.changed}

    def _checksum(self, seen: Observation) -> str:
        """Of all that a call gave: what it returned, and what it left in its arguments."""
        written = self._written()
        return seen.checksum + (observe(written, copy=False).checksum if written else "")

    def _check_unless_same(self, seen: Observation) -> None:
        if self._checksum(seen) != self._passed.get(self._call.draw.number):
            self._check(seen)
        self._require_inputs_as_left()

    def _check(self, seen: Observation, only: Collection[str] | None = None) -> None:
        draw, checksum = self._call.draw, self._checksum(seen)
        try:
            with self._checking(), self._locating_failure():
                self._judge_call(seen, draw, only)
                first = self._first_result
                if first and draw.number and not only and self._judge.samples(draw) and first.recurs_in(seen):
                    self._judge_call(seen, draw, list(seen.tensors))  # in all rows
        except Mismatch as mismatch:
            reads_unwritten = self._reads_unwritten_memory(seen)
            self._require_same_random_numbers(draw)
            if reads_unwritten:
                raise Mismatch(f"{mismatch.reason}; {_UNWRITTEN}", mismatch.bound_used) from mismatch
            raise
        self._require_inputs_as_left()  # the judge has read them only now
        if only is None:
            self._passed[draw.number] = checksum
        if self._first_result and draw.number and not (draw.weights or self._has_moved):
            self._has_moved = self._first_result.differs_from(seen)

    def _judge_call(self, seen: Observation, draw: Draw, only: Collection[str] | None) -> None:
        judge = self._judge.apart() if draw.varied else self._judge
        try:
            judge.judge(seen, self._call.inputs, draw, only)
        except Mismatch:
            if not (draw.varied and judge.tolerance):
                raise
            least = min(PLAINLY_WRONG_DB, (judge.tolerance.sqnr_db or math.inf) / 2)
            judge.apart(Tolerance(sqnr_db=least)).judge(seen, self._call.inputs, draw, only)
        needed_bounds = draw.varied and judge.has_derived and not judge.tolerance
        if needed_bounds and "wide" in map(vacuity.weakness, judge.reference(draw).outputs.values()):
            raise CaseFailure("unchecked", "the reference is ill conditioned on these values")

    def _reads_unwritten_memory(self, seen: Observation) -> bool:
        """A computed NaN may have the very bits of the poison, so the call is made again on zeros."""

        def count(each: Observation) -> int:
            return sum(int(t.isnan().count_nonzero()) for t in each.tensors.values())

        with suppress(Exception):
            return (before := count(seen)) > 0 and count(self._checked_call("a call", on_zeros=True)) < before
        return False

    def _locating_failure(self) -> AbstractContextManager[Any]:
        """The search for a layer knows only the model's own weights."""
        draw = self._call.draw
        return nullcontext() if draw.weights else self._options.locate_failure(draw.values)

    def _checking(self) -> AbstractContextManager[None]:
        self._options.step("the check", True)
        return spare_hardware.checking(self._options.device, self._options.may_use_cores)

    def _require_same_random_numbers(self, draw: Draw) -> None:
        """A random kernel that draws its numbers in another way than the reference is not thereby wrong.

        torch draws them in the order of memory, and the reference is given contiguous inputs.
        """
        state, inputs = self._judge.generator_state(draw), self._call.inputs.values()
        in_order = all(each.layout != torch.strided or each.is_contiguous() for each in inputs)
        if state is None or (state == self._generator_state and in_order):
            return
        if len({self._call.observe(self._timer.once()[1]).checksum for _ in range(2)}) > 1:
            self._judge.forget_figures()
            reason = "the kernel draws other random numbers than the reference does from the same seed"
            raise CaseFailure("unchecked", reason + ", as its inputs are not contiguous" * (not in_order))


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
