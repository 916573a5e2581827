"""The phase that times a comparison: each sweep gives one replica to every undecided case."""

import itertools
import math
import random
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from statistics import fmean
from typing import Any

from bench import wording
from bench.plans.gating import (
    PairGating,
    failed_pair,
    gates_of,
    is_compared,
    judged_by_itself,
    new_case_visit,
    remade_reference,
    sides_of,
)
from bench.records import DEFAULT_THRESHOLD, Blocks, GateResult, Outcome, Verdict, Visit
from bench.runner.builds.sides import BASE, HEAD
from bench.runner.hardware import machine
from bench.runner.scheduler import CaseGroup, Job, Phase, Plan, Round
from bench.runner.visits.sweeps import Sweeps, observed_by
from bench.runner.visits.turns import TurnSettings
from bench.runner.visits.visit import Side
from bench.stats import paired, stopping_rules
from bench.stats.paired import Estimate, Replica
from bench.stats.status_verdicts import base_verdict
from bench.stats.stopping_rules import MAX_REPLICAS, MIN_REPLICAS, MISS

SPAN_NS = 12_000_000  # for which each side is timed in a visit, at most
# The default budget is the largest of these three.
MIN_BUDGET_S = 30.0
BUDGET_PER_CASE_S = 1.4
BUDGET_IN_FIRST_SWEEPS = 1.5  # times what the fewest replicas took, which even slow cases are given
# What a step takes beyond these is compiling or building, which the budget does not pay for.
GATE_S, SET_UP_S = 1.0, 0.5
CALLS_IN_SET_UP = 12  # of the two sides together, which the set-up is allowed besides
OVERTIME_FACTOR = 2  # on the default budget, for the cases that have probably changed
LONG_LIFE = 3  # interpreters serve for at most so many times what a new pair takes to start
FEWEST_SWEEPS = MIN_REPLICAS // stopping_rules.MIN_INTERPRETERS  # for a pair, where they are quick
MIN_REPLICAS_FOR_INTERVAL = 3


def comparison_plan(
    pairs: Sequence[CaseGroup],
    timing: "TimingPairs | None",
    *later: Phase,
    allow_unchecked: bool = False,
    listed: Collection[str] | None = None,
) -> Plan:
    """`listed` is as in `PairGating`."""
    timings = [timing, TimingNewCases()] if timing else []
    return Plan(pairs, [PairGating(allow_unchecked, bool(timing), listed), *timings, *later], paired=True)


class TimingNewCases(Phase):
    """Times the head alone, for the cases that the base lacks."""

    def rounds(self, job: Job) -> Iterator[Round]:
        sweeper = Sweeps(TurnSettings(SPAN_NS, absolute=True), random.Random(job.sides.seed))

        def is_due(made: Sequence[Visit]) -> bool:
            latest = made[-1]
            return bool(
                latest.verdict and latest.verdict.verdict == "new" and (latest.blocks or latest.gate.call_ns)
            )

        def visit(number: int, group: CaseGroup) -> Iterator[Visit]:
            base, head = gates_of(job, group)
            (made,) = sweeper.visit(
                [Side(job.sides.workers[HEAD], judged_by_itself(group[HEAD]), head)], number
            )
            if made.blocks:
                timed = new_case_visit(group, base, head)
                blocks = replace(made.blocks, canaries_ns=())  # with them, it would be ranked in its row
                yield replace(timed, round=number + 1, gate=observed_by(made.gate), blocks=blocks)
            else:
                yield new_case_visit(group, base, replace(made.gate, call_ns=0))

        for number in range(MIN_REPLICAS):
            if due := [group for group in job.groups if is_due(job.visits[group[HEAD].id])]:
                yield Round("timing new cases", due, partial(visit, number))
                sweeper.end(job.sides.workers)


@dataclass
class PairedCase:
    """A case that passed the gate on both sides, and its evidence so far."""

    group: CaseGroup
    gates: Sequence[GateResult]
    replicas: list[Replica] = field(default_factory=list)
    estimate: Estimate | None = None
    seems: Outcome = "inconclusive"  # by that estimate alone
    spent_s: float = 0.0

    @property
    def replica_s(self) -> float:
        return self.spent_s / max(1, len(self.replicas))

    @property
    def layout_sd(self) -> float:
        """If the sides' code lies at different addresses."""
        return max(paired.layout_sd(gate.dispatches, gate.call_ns) for gate in self.gates)


@dataclass
class TimingPairs(Phase):
    """Its visits are the head's, and each carries the case's verdict so far."""

    threshold: float = DEFAULT_THRESHOLD  # percent
    budget_s: float | None = None  # for each machine; None for the default
    decides: bool = True  # if not, every case is timed for the whole budget, which shows its noise

    visits_expected = MIN_REPLICAS

    def prepare(self, sides: Any) -> None:
        sides.start_later(1)

    def is_done(self, made: Sequence[Visit]) -> bool:
        return bool(made[-1].verdict and made[-1].verdict.verdict != "inconclusive")

    def rounds(self, job: Job) -> Iterator[Round]:
        self._job, self._log_threshold, sides = job, math.log1p(self.threshold / 100), job.sides
        are_rivals = any(group[BASE].id != group[HEAD].id for group in job.groups)
        settings = TurnSettings(SPAN_NS, absolute=False, shared_code=() if are_rivals else sides.shared_code)
        self._sweeper = Sweeps(settings, random.Random(sides.seed))
        self._began = job.now() - sides.start_s - min(job.gate_s, GATE_S * len(job.groups))
        passed = [group for group in job.groups if is_compared(job.visits[group[HEAD].id][-1].verdict)]
        self.undecided = {group[HEAD].id: PairedCase(group, gates_of(job, group)) for group in passed}
        job.budget_s = self.budget_s or max(MIN_BUDGET_S, BUDGET_PER_CASE_S * len(passed))
        sides.await_later()
        self._served, self._renewed_at, self._is_in_overtime = 0, job.now(), False
        for self._sweep in itertools.count(1):
            if not (due := self._due()):
                return
            if self._wants_new_interpreters(due):
                sides.start_later(2 if sides.generation and machine.core_count() >= 4 else 1)
                sides.renew()
                self._served, self._renewed_at = 0, job.now()
            groups = self._sweeper.order((case.group for case in due), partial(sides_of, job))
            later = sum(min(self._needed(case), MIN_REPLICAS) - 1 for case in due)
            yield Round(f"round {self._sweep}", groups, self._visit, later, self._seconds_left)
            self._sweeper.end(sides.workers)
            self._served += 1
            if self._sweep == MIN_REPLICAS and self.budget_s is None:
                job.budget_s = max(job.budget_s, BUDGET_IN_FIRST_SWEEPS * (job.now() - self._began))

    def _due(self) -> list[PairedCase]:
        """A busy machine would hide a slowdown, if the default budget cut off a likely one."""
        cases = [case for case in self.undecided.values() if len(case.replicas) < MAX_REPLICAS]
        if self._is_in_overtime or not self._has_left(0):
            cases = [] if self.budget_s else [case for case in cases if self._has_likely_changed(case)]
            if cases and not self._is_in_overtime:
                self._is_in_overtime, self._job.budget_s = True, OVERTIME_FACTOR * (self._job.budget_s or 0)
        return cases if self._has_left(0) else []

    def _has_likely_changed(self, case: PairedCase) -> bool:
        return bool(case.estimate and stopping_rules.has_likely_changed(case.estimate, self._log_threshold))

    def _wants_new_interpreters(self, due: Sequence[PairedCase]) -> bool:
        sides, is_confirming = self._job.sides, any(case.seems != "inconclusive" for case in due)
        if sides.generation and not self._has_left(2 * sides.start_s):  # the second pair has already started
            return False
        if sides.generation < (stopping_rules.SHOWING_INTERPRETERS if is_confirming else 1):
            life = 0.0 if self._served >= FEWEST_SWEEPS else LONG_LIFE  # no verdict can come without them
        elif self._served < stopping_rules.CONFIRMING_REPLICAS:
            life = LONG_LIFE
        else:  # an interval narrows soonest if time is divided as its variance is
            share = fmean(case.estimate.interpreter_share if case.estimate else 1 for case in due)
            life = min((1 - share) / share, 1 if is_confirming else LONG_LIFE)
        return bool(self._served and self._job.now() - self._renewed_at > life * sides.start_s)

    def _has_left(self, seconds: float) -> bool:
        return (left_s := self._seconds_left()) is None or left_s > seconds

    def _seconds_left(self) -> float | None:
        """None while the budget does not yet apply."""
        if self._sweep <= MIN_REPLICAS and not (self.budget_s and self.decides):
            return None
        return float((self._job.budget_s or 0) - (self._job.now() - self._began))

    def _visit(self, group: CaseGroup) -> Iterator[Visit]:
        case, began = self.undecided[group[HEAD].id], self._job.now()
        replica = partial(self._sweeper.visit, sides_of(self._job, group), len(case.replicas))
        base, head = outcomes = replica()
        if not head.blocks and remade_reference(self._job, group, head.gate.status):
            base, head = outcomes = replica()
        if not (base.blocks and head.blocks):
            del self.undecided[group[HEAD].id]
            failures = {side: each.gate for side, each in enumerate(outcomes) if not each.blocks}
            yield failed_pair(self._job, group, failures, f"replica {len(case.replicas) + 1}")
            return
        calls_s = CALLS_IN_SET_UP * max(gate.call_ns for gate in case.gates) / 1e9
        compiling_s = max(0.0, head.set_up_s - SET_UP_S - calls_s)
        self._began += compiling_s
        case.spent_s += self._job.now() - began - compiling_s
        blocks = replace(head.blocks, interpreter=self._job.sides.generation)
        outcome = self._add_replica(case, base.blocks, blocks)
        verdict = self._verdict(case, outcome)
        of_base = [
            f"base: {note}"
            for note in base.gate.evidence.notes
            if note not in case.gates[BASE].evidence.notes
        ]
        yield Visit(group[HEAD].id, len(case.replicas), observed_by(head.gate, *of_base), blocks, verdict)

    def _add_replica(self, case: PairedCase, base: Blocks, head: Blocks) -> Outcome:
        """Gives the case's verdict so far, and takes it out of the sweeps if it needs no more."""
        (replicas := case.replicas).append(paired.replica_of(base, head))
        if len(replicas) < MIN_REPLICAS_FOR_INTERVAL:
            return "inconclusive"
        layout_sd, threshold = self._layout_sd(case), self._log_threshold
        case.seems, case.estimate = stopping_rules.seeming_outcome(replicas, layout_sd, threshold)
        if not self.decides:
            return "inconclusive"
        outcome = stopping_rules.decide(replicas, layout_sd, threshold)
        if outcome != "inconclusive" or stopping_rules.is_too_near(replicas, case.estimate, threshold):
            del self.undecided[case.group[HEAD].id]
        return outcome

    def _layout_sd(self, case: PairedCase) -> float:
        """Rivals run different code, even in one build."""
        is_alike = self._job.sides.share_layout and case.group[BASE].id == case.group[HEAD].id
        return 0.0 if is_alike else case.layout_sd

    def _needed(self, case: PairedCase) -> int:
        """How many more replicas the case is likely to need."""
        count = len(case.replicas)
        if not case.estimate or count < MIN_REPLICAS:
            return MIN_REPLICAS - count
        return stopping_rules.replicas_needed(count, case.estimate, self._log_threshold)

    def _verdict(self, case: PairedCase, outcome: Outcome) -> Verdict:
        low, ratio, high = case.estimate.interval(MISS) if case.estimate else (None, None, None)
        return replace(
            base_verdict(outcome, case.group[BASE].id, case.gates[BASE]),
            ratio=ratio,
            ratio_low=low,
            ratio_high=high,
            explanation=self._advice(case) if outcome == "inconclusive" else None,
            replica_ratios=tuple(round(math.exp(replica.ratio), 6) for replica in case.replicas),
        )

    def _advice(self, case: PairedCase) -> str:
        """Why the case is undecided, and what would decide it."""
        count, needed, found = len(case.replicas), self._needed(case), case.estimate
        if not found or count < MIN_REPLICAS:
            return (
                f"not enough time to decide: the case had {count} of the {MIN_REPLICAS} replicas that "
                f"a verdict needs; raise --budget, or omit --budget to give every case {MIN_REPLICAS}"
            )
        wider = f"--threshold {math.ceil(100 * math.expm1(abs(found.ratio) + found.half_width(MISS)))}"
        if case.seems in ("slower", "faster"):
            return "past the threshold, but not yet confirmed; select this case with -k, or raise --budget"
        if stopping_rules.may_be_layout(found, self._layout_sd(case), self._log_threshold):
            return f"memory layout alone can move so short a call by this much; use {wider}"
        if stopping_rules.is_too_near(case.replicas, found, self._log_threshold):
            return f"the change is just within the threshold, and too near it to be sure; use {wider}"
        if count + needed > MAX_REPLICAS:
            return f"the times are too noisy, or the change is too near the threshold, to decide; use {wider}"
        more = f"{wording.count(needed, 'more replica')} ({math.ceil(needed * case.replica_s)} s)"
        return f"about {more} should decide it: raise --budget, or use {wider}"
