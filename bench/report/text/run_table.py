"""Prints a run in the terminal: where a model's time goes, each row, the failures, and a summary."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from rich.console import Console

from bench import wording
from bench.grouping import group_by
from bench.records import Case, Evidence, Result, Run, count_statuses
from bench.report.text.columns import Cell, GridRow, fits, print_grid
from bench.report.text.output import GAP, console, line, paragraph
from bench.report.views.models import Layer, ModelView
from bench.report.views.problem_scores import problem_scores
from bench.report.views.ranks import Row, Standing
from bench.report.views.results import (
    disturbance,
    disturbed_cases,
    limit_text,
    remarks,
    shows_accuracy,
    time_cells,
    unusual_axes,
)
from bench.report.views.run import RunView
from bench.report.views.tuning import tunings_of

MAX_CASES_NAMED = 3  # cases for one reason, such as a compiler's error that they all share
MAX_LAYERS = 12  # of a model, the costliest: with the heading, half a screen
LONG_OUTPUT = 24  # cases: the top of a longer table has left the screen when it ends

_ACCURACY = "bound used", "SQNR", "max error", "ULPs"
_FIGURES = "time", "spread", "rank", "speed-up", "interval", "rate", "of limit", *_ACCURACY
_OPTIONAL = "ULPs", "max error", "rate", "of limit", "SQNR", "bound used", "spread", "interval"
_LAYERS = "layer", "calls", "total", "share", "fastest", "speed-up", "saves", "cost", "pays after"
_STYLES = {"ok": "green", "unsupported": "dim", "unchecked": "yellow"}


def print_run(run: Run) -> None:
    out, manifest = console(), run.manifest
    print_results(run.results, out, disturbed_cases(run))
    if warning := disturbance(run):
        paragraph(out, warning, "yellow")
    for why in dict.fromkeys(filter(None, (each["why_none"] for each in manifest.details.get("peaks", ())))):
        line(out, f"No case has a limit, since the machine's peaks were not measured: {why}", "dim")
    label = f" ({manifest.label})" if manifest.label else ""
    source = (
        f"from {manifest.details['tool']}" if manifest.kind == "import" else f"torch {manifest.build.torch}"
    )
    paragraph(out, f"run {run.id}{label}: {source} on {manifest.machine.cpu}")
    if not run.finished:
        waiting = f", and did not reach {wording.count(run.pending, 'case')}" if run.pending else ""
        paragraph(out, f"This run is unfinished{waiting}. `bench run --resume` finishes it.", "yellow")


def print_results(
    results: Sequence[Result], out: Console, disturbed: Collection[str] = (), thorough: str = "--thorough"
) -> None:
    """`thorough` is how the user would ask for that."""
    view = RunView(results)
    is_long = len(view.charted) > LONG_OUTPUT
    for suite, rows in group_by(view.whole_rows, lambda row: row.case.suite).items():
        line(out, suite, "bold")
        for model in (model for model in view.models if model.case.suite == suite and model.layers):
            _print_model(model, out)
        _print_rows(rows, out, disturbed)
        for tuning in (each for each in view.tunings if each.case.suite == suite):
            if sentences := tuning.sentences():
                paragraph(out, f"{tuning.title}: {' '.join(sentences)}")
        for sweep in (each for each in view.sweeps if each.case.suite == suite):
            title = " ".join([sweep.case.name, *sweep.fixed])
            for sentence in sweep.sentences():
                paragraph(out, f"{title}, against {sweep.baseline}: {sentence}")
        out.print()
    _print_reasons(view, out)
    for title, sentences in view.summary() if is_long else ():
        paragraph(out, f"{title}: {' '.join(sentences)}")
    if untried := view.untried(thorough):
        paragraph(out, untried, "dim")
    for score in problem_scores(results):
        paragraph(out, str(score))
    if is_long and (failed := [f"{r.case.name} on {r.case.contender}" for r in view.charted if r.failed]):
        paragraph(
            out, f"Failed: {wording.first_few(list(dict.fromkeys(failed)), MAX_CASES_NAMED)}.", "bold red"
        )
    paragraph(out, wording.tally(count_statuses(results)), "bold")


def _print_model(model: ModelView, out: Console) -> None:
    point = f"{' '.join(model.point)}: " if model.point else ""
    paragraph(out, point + " ".join(model.sentences()))
    rows: list[GridRow] = [_layer_cells(layer, model) for layer in model.layers[:MAX_LAYERS]]
    if rest := model.layers[MAX_LAYERS:]:
        calls, total = sum(layer.calls for layer in rest), sum(layer.total_ns for layer in rest)
        saving = sum(layer.saving_ns for layer in rest)
        sums = f"{calls:,}", wording.duration(total), model.share(total)
        rows.append(
            [f"{len(rest):,} more", *sums, "", "", wording.duration(saving) if saving else "", "", ""]
        )
    print_grid(out, _LAYERS, rows, right=(1, 2, 3, 5, 6, 7, 8), optional=("pays after", "speed-up"))
    out.print()


def _layer_cells(layer: Layer, model: ModelView) -> list[Cell]:
    cells: list[Cell] = [layer.case.name, f"{layer.calls:,}", wording.duration(layer.total_ns)]
    cells += [model.share(layer.total_ns), "".join(layer.fastest[:1])]
    if not (best := layer.best):
        return [*cells, "", "", "", ""]
    gain = best.standing.speedup_text, wording.duration(layer.saving_ns)
    return [*cells, *gain, best.cost_text, best.calls_text if best.cost_ns else ""]


def _print_rows(rows: Sequence[Row], out: Console, disturbed: Collection[str]) -> None:
    """In a narrow terminal, the name of each row has a line of its own, and a rank speaks for itself."""
    wide: list[GridRow] = []
    narrow: list[GridRow] = []
    for row in rows:
        narrow.append(" ".join(filter(None, [row.case.name, row.case.label, *unusual_axes(row.case)])))
        named, listed = None, list[Standing | str](each for each in row.standings if not each.case.config)
        for tuning in tunings_of(row):
            listed += tuning.listed
            listed += filter(None, [tuning.rest_text()])
        for standing in listed:
            if isinstance(standing, str):
                wide.append(f"{narrow[-1]}: {standing}" if named is None else GAP + standing)
                narrow.append(GAP + standing)
                continue
            case, style = standing.case, "bold" * standing.fastest
            figures, fastest = _figures(standing, style), standing.fastest_text
            notes = ["disturbed"] * (case.id in disturbed) + remarks(standing.result)
            names = case.name * (named is None), case.variant * (case.variant != named), (case.backend, style)
            wide.append([*names, *figures, ", ".join(filter(None, [fastest, *notes]))])
            notes = [fastest * (not standing.rank_text), *notes]
            narrow.append([(GAP + case.contender, style), *figures, ", ".join(filter(None, notes))])
            named = case.variant
    header = ["benchmark", "case", "backend", "status", *_FIGURES, ""]
    if not fits(out, header, wide):
        header, wide = ["case", *header[3:]], narrow
    # Between dtypes, the accuracy is half of the answer.
    optional = [name for name in _OPTIONAL if name != "SQNR" or not any(r.case.mixed_dtypes for r in rows)]
    print_grid(out, header, wide, range(header.index("time"), len(header) - 1), optional)


def _figures(standing: Standing, style: str) -> list[Cell]:
    result = standing.result
    time, spread, rate = time_cells(result)
    return [
        (result.status, _STYLES.get(result.status, "yellow" if result.known_fault else "bold red")),
        (time, style),
        spread,
        standing.rank_text,
        standing.speedup_text,
        standing.interval_text(),
        rate,
        (limit_text(result.evidence), "bold yellow" if result.evidence.beats_limit else ""),
        *(_accuracy_cells(result.evidence) if shows_accuracy(result) else [""] * len(_ACCURACY)),
    ]


def _accuracy_cells(evidence: Evidence) -> list[str]:
    figures = evidence.bound_used, evidence.sqnr_db, evidence.max_error, evidence.max_ulps
    formats = "{:.0%}", "{:.0f} dB", "{:.2g}", "{:.0f}" if 10 <= (evidence.max_ulps or 0) < 1e5 else "{:.2g}"
    return ["" if value is None else form.format(value) for value, form in zip(figures, formats, strict=True)]


def _print_reasons(view: RunView, out: Console) -> None:
    """Of many configurations, a few stand for the rest."""
    results = [each.result for each in view.listed]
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
        style = "bold red" if result.failed else "yellow"
        yield result.status, style, result.evidence.explained(result.reason)
