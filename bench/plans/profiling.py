"""The phases that profile cases after their timing: each case of one build, or the slower ones of two."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

from bench.plans.gating import failed_pair, is_compared, is_small, remade_reference, sides_of
from bench.profiles.causes import cause_of
from bench.profiles.differences import ProfiledSide, profile_of
from bench.profiles.moved_code import has_only_moved
from bench.records import CAUSE_NOT_FOUND, Visit
from bench.runner.builds.sides import BASE, HEAD
from bench.runner.scheduler import CaseGroup, Job, Phase, Round
from bench.runner.visits.profile_visit import SPAN_NS, SideFailure, profile_sides

SHORT_SPAN_NS = 60_000_000  # for which a side is sampled at first; it is enough for a large change
RATIO_NOISE = 0.07  # of one profile; where its ratio lies within this of the verdict's, that is the better
ATTEMPTS = 3  # pairs of processes, since a change that comes from memory's layout is not in every pair
MOVED = (
    "its machine code is the same on both sides, and other code has moved it within its cache lines; "
    "build both with -falign-functions=64 to decide it"
)


class Profiling(Phase):
    def rounds(self, job: Job) -> Iterator[Round]:
        timed = [(case,) for row in job.groups for case in row if job.visits[case.id][-1].blocks]
        yield Round("profiling", timed, partial(self._visit, job))

    def _visit(self, job: Job, group: CaseGroup) -> Iterator[Visit]:
        (case,), (first, *_, latest) = group, job.visits[group[0].id]
        try:
            sides = profile_sides(sides_of(job, group), SPAN_NS)
        except SideFailure as failure:
            gate = replace(first.gate, status=failure.gate.status, reason=failure.gate.reason)
            yield Visit(case.id, latest.round + 1, gate)
        else:
            yield Visit(case.id, latest.round + 1, latest.gate, profile=profile_of(sides))


@dataclass
class FindingCauses(Phase):
    profiles_all: bool = False  # and not only the cases that are slower

    def rounds(self, job: Job) -> Iterator[Round]:
        verdicts = ((group, job.visits[group[HEAD].id][-1].verdict) for group in job.groups)
        timed = [(group, each) for group, each in verdicts if each and is_compared(each) and each.ratio]
        due = [
            group
            for group, each in timed
            if self.profiles_all
            or each.verdict == "slower"
            or (each.verdict == "faster" and _may_move(group))
        ]
        # The sides of a case take turns on one core, so what runs on another affects both alike.
        yield Round("profiling", due, partial(self._visit, job), overlaps=partial(is_small, job))

    def _visit(self, job: Job, group: CaseGroup) -> Iterator[Visit]:
        latest, cause = job.visits[group[HEAD].id][-1], None
        assert latest.verdict and latest.verdict.ratio
        for attempt in range(ATTEMPTS):
            span_ns = SPAN_NS if attempt or self.profiles_all else SHORT_SPAN_NS
            try:
                base, head = _profile(job, group, span_ns)
            except SideFailure as failure:
                yield failed_pair(job, group, {failure.side: failure.gate}, "its profile")
                return
            if latest.verdict.verdict != "slower":
                break
            if abs(math.log(head.time_ns / base.time_ns / latest.verdict.ratio)) < RATIO_NOISE:
                base = ProfiledSide(base.recording, head.time_ns / latest.verdict.ratio)
            if head.time_ns / base.time_ns < math.sqrt(latest.verdict.ratio):
                cause = f"{CAUSE_NOT_FOUND}: the processes that were profiled did not show the slowdown"
            elif (found := cause_of(base, head)).is_final or span_ns == SPAN_NS:
                cause = found.words
                break
        verdict = replace(latest.verdict, cause=cause)
        has_changed = verdict.verdict in ("slower", "faster")
        if has_changed and _may_move(group) and has_only_moved(base, head, latest.verdict.ratio):
            verdict = replace(verdict, verdict="inconclusive", explanation=MOVED, cause=None)
        yield replace(latest, blocks=None, verdict=verdict, profile=profile_of([base, head]))


def _may_move(group: CaseGroup) -> bool:
    """Whether the sides may be two builds of one kernel of the user's."""
    return group[BASE].id == group[HEAD].id and not group[HEAD].code.is_torchs


def _profile(job: Job, group: CaseGroup, span_ns: float) -> list[ProfiledSide]:
    try:
        return profile_sides(sides_of(job, group), span_ns)
    except SideFailure as failure:
        if not remade_reference(job, group, failure.gate.status):
            raise
    return profile_sides(sides_of(job, group), span_ns)
