"""`checked_benchmark`: the gate, then pytest-benchmark's timing, then the gate again."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from time import perf_counter
from typing import Any

import pytest
from pytest_benchmark.fixture import BenchmarkFixture

from bench.catalog.variations import skipped
from bench.live.session_results import OUTCOME, BenchmarkOutcome, conclude, discard_time, setting, watch
from bench.plans.thorough.search import search
from bench.records import Case, CaseFailure, GateResult
from bench.suite.load.suite_keys import parse_tolerance
from bench.worker.in_process import GatedCall

MAX_RESTORED_ROUNDS = 10_000  # for a call that writes to its inputs, since restoring them can be slow
_EXTRA_INFO = "reference", "bound_used", "sqnr_db", "max_error", "max_ulps", "notes"


class CheckedBenchmark(BenchmarkFixture):
    """It shares the attributes of the test's `benchmark`, so either may be read or set."""

    def __init__(self, item: pytest.Item, benchmark: BenchmarkFixture) -> None:
        self.__dict__ = vars(benchmark)
        self._item = item
        watch(item, benchmark)

    def __call__(  # type: ignore[override]
        self,
        function: Callable[..., Any],
        /,
        *args: Any,
        reference: Callable[..., Any] | None = None,
        whole_domain: bool = False,
        **kwargs: Any,
    ) -> Any:
        """Gives what the call returns. With no `reference`, the function itself on float64 is one.

        A function as `canonical` and a mapping as `tolerance` mean what they do in a suite.
        """
        __tracebackhide__ = True
        # A kernel may have arguments of these names too, so each is ours only in the form that we take.
        canonical = kwargs.pop("canonical") if callable(kwargs.get("canonical")) else None
        limits = kwargs.pop("tolerance") if isinstance(kwargs.get("tolerance"), Mapping) else None
        return self._checked(
            partial(GatedCall, function, args, kwargs, reference, canonical), limits, whole_domain, self._time
        )

    def pedantic(
        self,
        target: Callable[..., Any],
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
        setup: Callable[[], Any] | None = None,
        teardown: Callable[..., Any] | None = None,
        rounds: int = 1,
        warmup_rounds: int = 0,
        iterations: int = 1,
        *,
        reference: Callable[..., Any] | None = None,
        canonical: Callable[[Any], Any] | None = None,
        tolerance: Mapping[str, Any] | None = None,
        whole_domain: bool = False,
    ) -> Any:
        """As `benchmark.pedantic`, with the gate around it. `setup` is called once more, for the gate."""
        __tracebackhide__ = True
        made = setup() if setup else None
        if made and (args or kwargs):
            raise TypeError("`args` and `kwargs` cannot be given if `setup` returns the arguments")
        args, kwargs = made or (args, kwargs or {})
        counts = {"rounds": rounds, "warmup_rounds": warmup_rounds, "iterations": iterations}
        time = partial(self._time_rounds, setup, teardown, counts)
        try:
            return self._checked(
                partial(GatedCall, target, args, kwargs, reference, canonical), tolerance, whole_domain, time
            )
        finally:
            if setup and teardown:
                teardown(*args, **kwargs)

    def _checked(
        self,
        make_call: Callable[[], GatedCall],
        limits: Mapping[str, Any] | None,
        whole_domain: bool,
        time: Callable[[GatedCall], Any],
    ) -> Any:
        __tracebackhide__ = True
        try:
            call = make_call()
            call.tolerance = None if limits is None else parse_tolerance(limits)
            call.whole_domain = whole_domain
            found = gate(self._item, call, time)
        except CaseFailure as failure:  # of an argument that cannot be read
            found = GateResult(failure.status, failure.reason)
        except BaseException as error:  # Ctrl-C too, after which pytest-benchmark still saves what it has
            self._item.stash[OUTCOME] = BenchmarkOutcome("error", f"{type(error).__name__}: {error}")
            discard_time(self)
            raise
        conclude(self._item, found)
        for name in _EXTRA_INFO:
            self.extra_info.setdefault(name, getattr(found.evidence, name))
        return call.on_original_inputs()

    def _time(self, call: GatedCall) -> Any:
        if not call.written:
            call.wait()
            return BenchmarkFixture.__call__(self, call.timed, *call.args, **call.kwargs)
        # Without restoring, its inputs would drift to Inf or subnormals, which change the op's speed.
        began = perf_counter()
        call.on_original_inputs()
        fitting = math.ceil(setting(self._item, "max_time") / (perf_counter() - began))
        rounds = max(int(setting(self._item, "min_rounds")), min(fitting, MAX_RESTORED_ROUNDS))
        return BenchmarkFixture.pedantic(
            self, call.timed, call.args, call.kwargs, setup=call.undo_writes, rounds=rounds
        )

    def _time_rounds(self, setup: Any, teardown: Any, counts: Mapping[str, int], call: GatedCall) -> Any:
        """For `pedantic`. The last round is on the values that the gate has a reference for."""
        if call.written and counts["iterations"] != 1:
            raise ValueError(
                f"the call writes to {call.written[0]}, so it can be timed only with iterations=1"
            )
        checked = own = call.args, call.kwargs
        left = 1 if self.disabled else counts["warmup_rounds"] + counts["rounds"]

        def before_round() -> Any:
            nonlocal own, left
            call.undo_writes()
            own, left = (setup and setup()) or checked, left - 1
            # `setup` may have changed the checked tensors in place. Restoring waits for the device too.
            call.restore([] if left > 0 else list(call.inputs), [])
            return own if left > 0 else checked

        def after_round(*args: Any, **kwargs: Any) -> None:
            if teardown:
                teardown(*own[0], **own[1])

        hooks = {"teardown": after_round} if teardown else {}  # older versions do not take it
        if setup or call.written:
            return BenchmarkFixture.pedantic(self, call.timed, setup=before_round, **hooks, **counts)
        call.wait()
        return BenchmarkFixture.pedantic(self, call.timed, call.args, call.kwargs, **hooks, **counts)


def gate(item: pytest.Item, call: GatedCall, time: Callable[[GatedCall], Any]) -> GateResult:
    """The checks around `time`, and then those of --bench-thorough."""
    __tracebackhide__ = True
    try:
        call.run(partial(time, call))
        passed = GateResult("ok", evidence=call.judge.evidence)
        if not item.config.getoption("bench_thorough"):
            return passed
        names = skipped([name for mark in item.iter_markers("skip_variations") for name in mark.args])
        case = Case(
            "",
            "",
            "",
            "custom",
            tolerance=call.tolerance,
            whole_domain=call.whole_domain,
            skip_variations=names,
        )
        with call.gate_settings(), call.asking(call.kernel) as ask:
            return search(case, passed, ask)
    except CaseFailure as failure:
        return GateResult(failure.status, failure.reason, call.judge.evidence)
