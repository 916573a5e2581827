"""From results to an exit status."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from bench.catalog import parsers
from bench.catalog.axes import parse_axis
from bench.catalog.parsers import Invalid
from bench.commands.options import Option
from bench.errors import BenchError, reraising
from bench.records import Result
from bench.report.text.output import say
from bench.stats.stopping_rules import MIN_REPLICAS

SUCCESS, FINDING, BAD_INPUT, NOTHING_MEASURED = 0, 1, 2, 3
BUG = 70  # EX_SOFTWARE in sysexits.h
INTERRUPTED, PIPE_CLOSED = 130, 141  # as a shell reports Ctrl-C and SIGPIPE

_PANEL = "Failing on missing evidence"
FailOn = Annotated[
    Sequence[str] | None, Option("Any of: unchecked, inconclusive, unconfirmed.", "LIST", _PANEL)
]
Require = Annotated[
    Sequence[str] | None,
    Option("Fail unless a case ran on each of these backends, as in metal,mkldnn.", "LIST", _PANEL),
]

_parse_fail_on = parsers.word(
    "--fail-on value", dict.fromkeys(("inconclusive", "unchecked", "unconfirmed"), ())
)


def _ran_out_of_time(results: Sequence[Result]) -> bool:
    """Whether this is a comparison in which no case was decided, or had the replicas that a verdict needs."""
    compared = [
        result.verdict for result in results if result.verdict and result.verdict.verdict != "skipped"
    ]
    # `diff` gives a ratio with no replicas.
    return bool(compared) and all(
        each.verdict == "inconclusive" and (not each.ratio or 0 < len(each.replica_ratios) < MIN_REPLICAS)
        for each in compared
    )


@dataclass(frozen=True)
class Policy:
    """Which kinds of missing evidence are findings too."""

    fail_on: frozenset[str]
    require: tuple[str, ...]

    @staticmethod
    def parse(fail_on: FailOn = None, require: Require = None) -> "Policy":
        with reraising(Invalid, BenchError):
            kinds = frozenset(_parse_fail_on(word) for given in fail_on or () for word in given.split(","))
            return Policy(kinds, tuple(parse_axis("backend", require)) if require else ())

    def exit_status(self, results: Sequence[Result]) -> int:
        ran = {r.case.backend for r in results if r.status == "ok" or r.known_fault or r.time_ns is not None}
        missing = [backend for backend in self.require if backend not in ran]
        for backend in missing:
            say(f"--require {backend}: no case ran on this backend")
        unchecked = "unchecked" in self.fail_on and any(result.status == "unchecked" for result in results)
        if (
            missing
            or unchecked
            or any(result.failed or self._has_failing_verdict(result) for result in results)
        ):
            return FINDING
        # A comparison of which every case was skipped has compared nothing.
        if results and all(result.verdict and result.verdict.verdict == "skipped" for result in results):
            ran = {r.case.backend for r in results if r.verdict and r.status == r.verdict.base_status == "ok"}
        if not ran:
            say("nothing was checked or measured")
        elif _ran_out_of_time(results):
            say("no case has a verdict, as the time ran out first; raise --budget, or leave it out")
            return NOTHING_MEASURED
        return SUCCESS if ran else NOTHING_MEASURED

    def _has_failing_verdict(self, result: Result) -> bool:
        if result.verdict is None or result.known_fault:
            return False
        return result.verdict.verdict in {"slower", "broken", *(self.fail_on & {"inconclusive"})}


PolicyOptions = Annotated[Policy, Policy.parse]
