"""Summarises a case's visits as its result."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean, median

from bench.grouping import group_by
from bench.records import (
    FAILURES,
    Blocks,
    CallFacts,
    Case,
    Evidence,
    PlaceTime,
    Profile,
    Ranking,
    Result,
    Timing,
    Visit,
)
from bench.stats.machine_speed import quietest
from bench.stats.paired import trimmed
from bench.stats.ranking import rankings_of
from bench.stats.unpaired import margin_of


def add_visit(by_case: dict[str, list[Visit]], visit: Visit) -> None:
    if visit.restart:
        by_case.pop(visit.case_id, None)
    by_case.setdefault(visit.case_id, []).append(visit)


def summarise_all(cases: Sequence[Case], visits: Mapping[str, Sequence[Visit]]) -> tuple[Result, ...]:
    """Each case's result, with its ranking and margin if its row was timed in turns."""
    results = [summarise(case, visits[case.id]) for case in cases]
    # Only rows that took turns have canaries. A cluster may time a row's cases on unlike machines.
    timed = [result for result in results if result.timing and result.timing.canaries_ns]
    rankings: dict[str, Ranking] = {}
    for own in group_by(timed, lambda result: (result.case.row, result.evidence.machine)).values():
        row = [result for result in own if result.status == "ok"] or own  # unchecked ones outrank no other
        rankings |= rankings_of(
            [r.case for r in row], {r.case.id: [v.blocks for v in visits[r.case.id] if v.blocks] for r in row}
        )
    timings: dict[str, Timing] = {}
    for own in group_by(timed, lambda result: result.evidence.machine).values():
        quiet_ns = quietest(result.timing.canaries_ns for result in own if result.timing)
        for case_id, timing in ((r.case.id, r.timing) for r in own if r.timing and r.timing.mean_ns):
            timings[case_id] = replace(timing, margin=margin_of(_blocks(visits[case_id]), quiet_ns))
    return tuple(
        replace(r, timing=timings.get(r.case.id, r.timing), ranking=rankings.get(r.case.id)) for r in results
    )


def summarise(case: Case, visits: Sequence[Visit]) -> Result:
    profile, count = visits[-1].profile, visits[-1].count
    result = _summarise_timing(case, [v for v in visits if v.verdict or not (v.profile or v.count)])
    if count:
        notes = (*result.evidence.notes, *([f"it has no count: {count.why_none}"] if count.why_none else ()))
        counted = replace(
            result.evidence, instructions=count.instructions, count_source=count.source, notes=notes
        )
        result = replace(result, evidence=counted)
    return replace(result, profile=_scaled(profile, result.time_ns)) if profile and result.time_ns else result


def _summarise_timing(case: Case, visits: Sequence[Visit]) -> Result:
    """The last visit decides whether the case has a time, so one that fails in a later round loses it."""
    first, last, verdict = visits[0].gate, visits[-1].gate, visits[-1].verdict
    if verdict and verdict.ratio:
        timing = _timing(visits)
        # Base's own fastest block came at another moment, and would contradict the ratio.
        verdict = replace(verdict, base_time_ns=(timing.mean_ns or timing.time_ns) / verdict.ratio)
        return Result(case, first.status, first.reason, _evidence(visits), timing, verdict)
    if verdict and verdict.verdict == "new" and visits[-1].blocks:
        return Result(case, first.status, first.reason, _evidence(visits), _timing(visits), verdict)
    if verdict:  # in a comparison, only the first visit and one that fails have evidence
        evidence = last.evidence if last.status in (*FAILURES, "unsupported") else first.evidence
        return Result(case, last.status, last.reason, evidence, verdict=verdict)
    if visits[-1].blocks:
        return Result(case, first.status, first.reason, _evidence(visits), _timing(visits))
    reason = last.reason if len(visits) == 1 else f"in round {visits[-1].round + 1}: {last.reason}"
    return Result(case, last.status, reason, last.evidence)


def _blocks(visits: Sequence[Visit]) -> list[Blocks]:
    """Those of the screening count only for a case that has no others."""
    made = [visit.blocks for visit in visits if visit.blocks]
    return [each for each in made if not each.screening] or made


def _timing(visits: Sequence[Visit]) -> Timing:
    """The time is that of the fastest block of any round, since noise only ever adds."""
    rounds = _blocks(visits)
    samples = [sample for blocks in rounds for sample in blocks.samples_ns]
    calls, by_round = tuple(blocks.calls for blocks in rounds), tuple(blocks.samples_ns for blocks in rounds)
    canaries = tuple(blocks.canaries_ns for blocks in rounds if blocks.canaries_ns)
    time_ns = min(samples)
    timing = Timing(time_ns, median(samples) / time_ns - 1, calls, by_round, quietest(canaries), canaries)
    if not rounds[0].turns_ns:  # from a release that looked for no slow calls
        return timing
    added = fmean(trimmed([each.slow_share for each in rounds]))
    return replace(timing, mean_ns=time_ns * (1 + added))


def _evidence(visits: Sequence[Visit]) -> Evidence:
    """The gate's, with what was seen while the case was timed."""
    seen = [visit.gate.evidence for visit in visits]
    return replace(
        seen[0],
        notes=tuple(dict.fromkeys(note for each in seen for note in each.notes)),
        throttling=tuple(dict.fromkeys(reason for each in seen for reason in each.throttling)),
        gpu_clock_mhz=min(filter(None, (each.gpu_clock_mhz for each in seen)), default=None),
        gpu_memory_clock_mhz=min(filter(None, (each.gpu_memory_clock_mhz for each in seen)), default=None),
    )


def _scaled(profile: Profile, time_ns: float) -> Profile:
    """As if the head's call had taken this long. Sampling slows a call, and the machine's speed changes."""
    factor = time_ns / profile.head_call.time_ns

    def places(times: Sequence[PlaceTime]) -> tuple[PlaceTime, ...]:
        return tuple(
            replace(each, base_ns=each.base_ns and each.base_ns * factor, head_ns=each.head_ns * factor)
            for each in times
        )

    def call(facts: CallFacts) -> CallFacts:
        return replace(facts, time_ns=facts.time_ns * factor, reorder_ns=facts.reorder_ns * factor)

    base, head = profile.base_call and call(profile.base_call), call(profile.head_call)
    return Profile(places(profile.functions), places(profile.libraries), base, head, profile.not_sampled)
