"""Compares two stored runs, whose cases were not timed in turns."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from bench.errors import BenchError
from bench.jobs import side_differences
from bench.jobs.argument_checks import check_threshold
from bench.records import DEFAULT_THRESHOLD, Case, Location, Result, Run, Verdict
from bench.stats import unpaired_noise
from bench.stats.geometric_means import groups_of
from bench.stats.status_verdicts import base_verdict, by_status
from bench.stats.stopping_rules import outcome_of_interval
from bench.store.reader import StoredRun, open_store
from bench.suite.selection import parse_selection


@dataclass(frozen=True)
class Diff:
    run: Run  # the second run as a comparison, of the cases that both have. It is not stored.
    base: str  # the first run's id
    added: tuple[Case, ...]
    removed: tuple[Case, ...]


def diff(
    base: str,
    head: str,
    results: Location = "results",
    threshold: float = DEFAULT_THRESHOLD,
    select: str | None = None,
    any_machine: bool = False,
) -> Diff:
    """Compares two runs, each named by its id or label. `threshold` is in percent."""
    check_threshold(threshold)
    selected, store = parse_selection(select or ""), open_store(Path(results))
    stored = [store.find(name) for name in (base, head)]
    runs = [each.read() for each in stored]
    selected.check_keys(result.case for run in runs for result in run.results)
    first, second = (run.manifest for run in runs)
    sentences = [
        *side_differences.between_builds(first.build, second.build),
        *side_differences.between_variables(first.build.env, second.build.env),
    ]
    if first.machine.key != second.machine.key:
        machines = [
            f"{m.cpu} ({m.cores} cores, {m.os}, key {m.key})" for m in (first.machine, second.machine)
        ]
        sentences.insert(0, f"Base ran on {machines[0]}, and head on {machines[1]}.")
        if not any_machine:
            raise BenchError(f"the runs are from different machines. {sentences[0]} --any-machine allows it.")

    before, after = ({r.case.id: r for r in run.results if selected(r.case)} for run in runs)
    shared = [(before[name], result) for name, result in after.items() if name in before]
    records = [(b.evidence.loaded, h.evidence.loaded) for b, h in shared]
    if edited := side_differences.edited_files(((b.case.code, h.case.code) for b, h in shared), records):
        sentences.append(f"The kernels differ in {edited}.")
    sentences += side_differences.between_extensions(
        *({name for pair in shared for name in pair[side].evidence.extensions} for side in (0, 1))
    )
    margins = _margins(stored, [h.case.id for _, h in shared])
    found = tuple(
        replace(h, verdict=_verdict(b, h, each, threshold, any_machine))
        for (b, h), each in zip(shared, margins, strict=True)
    )
    details = {
        "threshold": threshold,
        "across": None,
        "identical": not sentences and "import" not in (first.kind, second.kind),
        "differences": sentences,
        "groups": groups_of(found, paired=False),
        "unpaired": {"added": len(after) - len(shared), "removed": len(before) - len(shared)},
    }
    manifest = replace(second, kind="compare", base=first.build, details=details)
    return Diff(
        Run(manifest, found, all(run.finished for run in runs), sum(run.pending for run in runs)),
        first.id,
        added=tuple(result.case for name, result in after.items() if name not in before),
        removed=tuple(result.case for name, result in before.items() if name not in after),
    )


class _Margins(NamedTuple):
    base: float  # how far above its undisturbed time the base's result may lie
    head: float
    of_an_alert: float = 0.0  # the least change for one


def _margins(runs: Sequence[StoredRun], ids: Sequence[str]) -> Iterator[_Margins]:
    half_widths, by_canaries = [], []
    for run in runs:
        table = run.table(["id", *unpaired_noise.COLUMNS])
        own, columns = table["id"].to_pylist(), unpaired_noise.by_canaries(table, run.manifest)
        half_widths.append(dict(zip(own, unpaired_noise.half_widths(table).tolist(), strict=True)))
        by_canaries.append(
            dict(zip(own, zip(*(each.tolist() for each in columns), strict=True), strict=True))
        )
    base, head = (unpaired_noise.quiet_canaries(run.manifest) for run in runs)
    quiet = min(base.level, head.level) if base and head and base.setting == head.setting else None
    for case in ids:
        levels, leasts, unevenness = zip(*(each[case] for each in by_canaries), strict=True)
        if quiet is None or any(map(math.isnan, levels)):
            yield _Margins(widest := max(each[case] for each in half_widths), widest)
        else:
            of_base, of_head = map(unpaired_noise.excess_by_canaries, levels, leasts, (quiet, quiet))
            yield _Margins(of_base, of_head, max(unevenness))


def _verdict(base: Result, head: Result, margins: _Margins, threshold: float, any_machine: bool) -> Verdict:
    verdict = replace(base_verdict("skipped", base.case.id, base), base_time_ns=base.time_ns)
    if not (base.time_ns and head.time_ns):
        outcome, why = by_status(base, head)
        return replace(verdict, verdict=outcome, explanation=why)
    if base.evidence.device != head.evidence.device and not any_machine:
        devices = f"{base.evidence.device} in base, and on {head.evidence.device} in head"
        return replace(verdict, explanation=f"it ran on {devices}; --any-machine compares them")
    if base.evidence.machine != head.evidence.machine and not any_machine:
        return replace(verdict, explanation="it ran on two kinds of machine; --any-machine compares them")
    ratio = head.time_ns / base.time_ns
    low, high = math.log(ratio) - margins.head, math.log(ratio) + margins.base  # noise only ever adds
    outcome = outcome_of_interval((low + high) / 2, (high - low) / 2, math.log1p(threshold / 100))
    if outcome != "same" and abs(math.log(ratio)) <= margins.of_an_alert:
        outcome = "inconclusive"
    remedy = "The runs were too noisy to decide. Try `bench compare`, which times the builds in turns."
    return replace(
        verdict,
        verdict=outcome,
        ratio=ratio,
        ratio_low=math.exp(low),
        ratio_high=math.exp(high),
        explanation=remedy if outcome == "inconclusive" else None,
    )
