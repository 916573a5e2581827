"""Prints a run in the terminal: the cases of each row together, and then the failures."""

from collections import Counter
from collections.abc import Iterator, Sequence

from rich.console import Console

from bench import wording
from bench.commands.terminal.columns import Cell, print_grid
from bench.commands.terminal.output import console, line
from bench.grouping import group_by
from bench.records import Case, Evidence, Result, Run, count_statuses
from bench.report import result_text
from bench.report.problem_scores import problem_scores
from bench.report.sweeps import Point, sweeps_of
from bench.stats.machine_speed import quiet_canaries_of, was_disturbed
from bench.stats.summary import baseline_of
from bench.wording import printable

MAX_CASES_NAMED = 3  # cases for one reason, such as a compiler's error that they all share

_ACCURACY = "bound used", "SQNR", "max error", "ULPs"
_RANKING = "rank", "speed-up", "interval"
_RATES = "rate", "of limit"
_HEADER = "benchmark", "case", "backend", "status", "time", "spread", *_RANKING, *_RATES, *_ACCURACY, ""
_STYLES = {"ok": "green", "unsupported": "dim", "unchecked": "yellow"}


def print_run(run: Run) -> None:
    out, manifest = console(), run.manifest
    print_results(run.results, out, quiet_canaries_of(manifest))
    if warning := result_text.disturbance(run):
        line(out, warning, "yellow")
    for why in dict.fromkeys(filter(None, (each["why_none"] for each in manifest.details.get("peaks", ())))):
        line(out, f"No case has a limit, since the machine's peaks were not measured: {why}", "dim")
    label = f" ({manifest.label})" if manifest.label else ""
    source = (
        f"from {manifest.details['tool']}" if manifest.kind == "import" else f"torch {manifest.build.torch}"
    )
    out.print(printable(f"run {run.id}{label}: {source} on {manifest.machine.cpu}"))
    if not run.finished:
        waiting = f", and did not reach {wording.count(run.pending, 'case')}" if run.pending else ""
        out.print(f"This run is unfinished{waiting}. `bench run --resume` finishes it.", style="yellow")


def print_results(results: Sequence[Result], out: Console, quiet_ns: Sequence[float] = ()) -> None:
    """`quiet_ns` has the canaries' times on the undisturbed machine."""
    for suite, own in group_by(results, lambda result: result.case.suite).items():
        out.print(printable(suite), style="bold")
        rows = [each for row in group_by(own, lambda r: r.case.row).values() for each in _rows(row, quiet_ns)]
        print_grid(out, _HEADER, rows, right=range(4, len(_HEADER) - 1))
        _print_sweeps(own, out)
        out.print()
    _print_reasons(results, out)
    for score in problem_scores(results):
        line(out, str(score))
    out.print(wording.tally(count_statuses(results)), style="bold")


def _print_sweeps(results: Sequence[Result], out: Console) -> None:
    for sweep in sweeps_of(Point.of(result) for result in results if result.case.matrix):
        for sentence in sweep.sentences():
            line(out, f"{' '.join([sweep.first.name, *sweep.fixed])}, against {sweep.baseline}: {sentence}")


def _rows(row: Sequence[Result], quiet_ns: Sequence[float]) -> list[list[Cell]]:
    timed = [result for result in row if result.time_ns and result.status == "ok"]
    best = _fastest(timed) if len(timed) > 1 else []
    lines, named = [], None
    for result in row:
        case, style = result.case, "bold" if result in best else ""
        # A timed table is wide enough already, so there only an approximate kernel shows its accuracy.
        shows_accuracy = result.status == "ok" and (not result.time_ns or case.tolerance)
        duration, spread, rate = result_text.time_cells(result)
        remarks = ["fastest" if len(best) == 1 else "tied for fastest"] * (result in best)
        remarks += ["disturbed"] * bool(result.timing and was_disturbed(result.timing.canaries_ns, quiet_ns))
        line_: list[Cell] = [
            case.name if result is row[0] else "",
            case.variant if case.variant != named else "",
            (case.backend, style),
            (result.status, _STYLES.get(result.status, "yellow" if result.known_fault else "bold red")),
            (duration, style),
            spread,
            *_ranking_cells(result, row),
            rate,
            _limit_cell(result.evidence),
            *(_accuracy_cells(result.evidence) if shows_accuracy else [""] * len(_ACCURACY)),
            ", ".join(remarks + result_text.remarks(result)),
        ]
        lines.append(line_)
        named = case.variant
    return lines


def _fastest(timed: Sequence[Result]) -> list[Result]:
    """Cases that did not take turns have no rank, and go by their times."""
    if not all(result.ranking for result in timed):
        return [min(timed, key=lambda result: result.time_ns or 0)]
    return [result for result in timed if result.rank == 1]


def _ranking_cells(result: Result, row: Sequence[Result]) -> list[str]:
    """Its rank, with = for a shared one, and its speed-up with the interval."""
    timed = [each for each in row if each.time_ns]
    if len(timed) < 2 or not result.time_ns:
        return ["", "", ""]
    if not (ranking := result.ranking):
        baseline = baseline_of([each.case for each in timed])
        base_ns = next(each.time_ns for each in timed if each.case is baseline)
        return ["", f"{(base_ns or 0) / result.time_ns:.2f}x", ""]
    is_shared = sum(each.rank == ranking.rank for each in timed) > 1
    speedup, low, high = map(_factor, (ranking.speedup, ranking.speedup_low, ranking.speedup_high))
    interval = "" if ranking.baseline_id == result.case.id else f"{low}-{high}"
    return [f"{'=' * is_shared}{ranking.rank}", f"{speedup}x", interval]


def _limit_cell(evidence: Evidence) -> Cell:
    """Such as "72% arithmetic". A hardware limit says little of a case that overhead binds."""
    if evidence.bound_by in (None, "overhead"):
        return evidence.bound_by or ""
    share = f"{evidence.limit_share:.0%}" if (evidence.limit_share or 0) >= 0.01 else "<1%"
    return f"{share} {evidence.bound_by}", "bold yellow" if evidence.beats_limit else ""


def _factor(ratio: float) -> str:
    return f"{ratio:.0f}" if ratio >= 100 else f"{ratio:.2f}" if 0.1 <= ratio < 10 else f"{ratio:.3g}"


def _accuracy_cells(evidence: Evidence) -> list[str]:
    figures = evidence.bound_used, evidence.sqnr_db, evidence.max_error, evidence.max_ulps
    formats = "{:.0%}", "{:.0f} dB", "{:.2g}", "{:.0f}" if 10 <= (evidence.max_ulps or 0) < 1e5 else "{:.2g}"
    return ["" if value is None else form.format(value) for value, form in zip(figures, formats, strict=True)]


def _print_reasons(results: Sequence[Result], out: Console) -> None:
    refusals = Counter((r.case.backend, r.reason) for r in results if r.status == "unsupported")
    for (backend, reason), number in refusals.items():
        line(out, f"unsupported on {backend} ({wording.count(number, 'case')}): {reason}", "dim")
    remarks: dict[tuple[str, str, str], list[Case]] = {}
    for result in sorted(results, key=lambda result: result.failed):  # findings last, nearest the prompt
        for remark in _remarks(result):
            remarks.setdefault(remark, []).append(result.case)
    for (kind, style, text), cases in remarks.items():
        for case in cases[:MAX_CASES_NAMED]:
            words = case.name, case.variant, case.backend and f"on {case.backend}"
            line(out, f"{kind}: {case.suite}/{' '.join(filter(None, words))} [{case.id}]", style)
        if len(cases) > MAX_CASES_NAMED:
            line(out, f"{kind}: {len(cases) - MAX_CASES_NAMED:,} more", style)
        line(out, f"  {text}")


def _remarks(result: Result) -> Iterator[tuple[str, str, str]]:
    """The kind, style and text of each remark that is printed under the tables."""
    expect = result.case.expect
    for note in result.evidence.notes:
        yield "note", "yellow", note
    if expect and result.fault_gone:
        yield "now passes", "green", f"it was expected to be {expect.status}: {expect.reason}"
    elif expect and result.known_fault:
        yield f"{result.status}, as expected", "yellow", f"{expect.reason}: {result.reason}"
    elif result.status not in ("ok", "unsupported"):
        yield (
            result.status,
            "bold red" if result.failed else "yellow",
            result.evidence.explained(result.reason),
        )
