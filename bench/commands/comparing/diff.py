"""`bench diff`: compares two stored runs, whose cases were not timed in turns."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

from bench import wording
from bench.commands import options
from bench.commands.comparing import side_differences
from bench.commands.options import Argument, Option
from bench.commands.terminal import exit_status, stored_runs
from bench.errors import BenchError
from bench.records import DEFAULT_THRESHOLD, Case, Result, Run, Verdict
from bench.report.site.commands import Commands
from bench.report.text import comparison_table, json_documents, output
from bench.stats import unpaired
from bench.stats.geometric_means import groups_of
from bench.stats.status_verdicts import base_verdict, by_counts, by_status
from bench.stats.stopping_rules import outcome_of
from bench.store.reader import open_store
from bench.suite.selection import parse_selection


@dataclass(frozen=True)
class Diff:
    run: Run  # the second run as a comparison, of the cases that both have. It is not stored.
    base: str  # the first run's id
    added: tuple[Case, ...]
    removed: tuple[Case, ...]


def diff(
    base: Annotated[str, Argument("The earlier run's id or label.")],
    head: Annotated[str, Argument("The later run's id or label.")],
    results: options.Results = "results",
    threshold: options.Threshold = DEFAULT_THRESHOLD,
    select: options.Select = None,
    any_machine: Annotated[bool, Option("Compare runs from different kinds of machine.")] = False,
) -> Diff:
    """Compares two runs, each named by its id or label. `threshold` is in percent."""
    options.check_threshold(threshold)
    selected, store = parse_selection(select or ""), open_store(Path(results))
    runs = [store.find(name).read() for name in (base, head)]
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
    speeds = [unpaired.speed_of(run.manifest) for run in runs]
    judged = [replace(h, verdict=_verdict(b, h, speeds, threshold, any_machine)) for b, h in shared]
    found = _with_remedy(judged, runs, Commands(threshold=threshold))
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


def command(
    policy: exit_status.PolicyOptions,
    found: Annotated[Diff, diff],
    markdown: options.Markdown = None,
    as_json: options.AsJson = False,
) -> int:
    unshared = {"added": found.added, "removed": found.removed}
    if as_json:
        listed = {kind: [case.public() for case in cases] for kind, cases in unshared.items()}
        output.print_json({**json_documents.comparison_json(found.run), "base_run": found.base, **listed})
    else:
        comparison_table.print_comparison(found.run)
        for kind, cases in unshared.items():
            for case in cases:
                print(wording.printable(f"{kind}: {comparison_table.full_name(case)}"))
    stored_runs.write_markdown(found.run, markdown)
    return policy.exit_status(found.run.results)


def _verdict(
    base: Result,
    head: Result,
    speeds: Sequence[unpaired.RunSpeed | None],
    threshold: float,
    any_machine: bool,
) -> Verdict:
    verdict = replace(base_verdict("skipped", base.case.id, base), base_time_ns=base.time_ns)
    old, new = base.evidence.instructions or 0, head.evidence.instructions or 0
    if not ((base.time_ns and head.time_ns) or (old and new)):
        outcome, why = by_status(base, head)
        return replace(verdict, verdict=outcome, explanation=why)
    if base.evidence.device != head.evidence.device and not any_machine:
        devices = f"{base.evidence.device} in base, and on {head.evidence.device} in head"
        return replace(verdict, explanation=f"it ran on {devices}; --any-machine compares them")
    if base.evidence.machine != head.evidence.machine and not any_machine:
        return replace(verdict, explanation="it ran on two kinds of machine; --any-machine compares them")
    if not (base.time_ns and head.time_ns):
        if len(sources := {str(each.evidence.count_source) for each in (base, head)}) > 1:
            return replace(verdict, explanation=f"it was counted by {' and by '.join(sorted(sources))}")
        return by_counts(replace(verdict, base_time_ns=None), new / old, threshold)
    # Slow calls count only if both runs looked for them.
    before, after = (
        (base.mean_ns, head.mean_ns) if base.mean_ns and head.mean_ns else (base.time_ns, head.time_ns)
    )
    ratio, margins = math.log(after / before), [each.margin for each in (base, head)]
    half_width = unpaired.half_width(margins, *speeds)
    outcome = outcome_of(ratio, half_width, math.log1p(threshold / 100))
    return replace(
        verdict,
        verdict=outcome,
        base_time_ns=before,
        ratio=math.exp(ratio),
        ratio_low=math.exp(ratio - half_width),
        ratio_high=math.exp(ratio + half_width),
    )


def _with_remedy(found: Sequence[Result], runs: Sequence[Run], commands: Commands) -> tuple[Result, ...]:
    """Gives the undecided cases the command that can decide them."""
    undecided = [each.case for each in found if each.verdict and each.verdict.verdict == "inconclusive"]
    remedy = "Separate runs cannot decide this. `bench compare` can, as it times the two sides in turns"
    command = commands.compare_runs(runs[0], runs[1], undecided)
    remedy += f": {command}" if command else "."
    return tuple(
        replace(each, verdict=replace(each.verdict, explanation=remedy))
        if each.verdict and each.verdict.verdict == "inconclusive"
        else each
        for each in found
    )
