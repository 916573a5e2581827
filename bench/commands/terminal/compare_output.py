"""Prints a comparison in the terminal, and writes it as JSON or Markdown."""

from collections.abc import Sequence
from pathlib import Path

from rich.console import Console

from bench.commands.terminal import output
from bench.commands.terminal.columns import Cell, print_grid
from bench.grouping import group_by
from bench.records import Result, Run, Verdict
from bench.report import verdict_text as text
from bench.report.comparison_markdown import comparison_markdown
from bench.serialisation import Json, to_json
from bench.stats.model_effect import effects_in
from bench.store.run_files import save

_HEADER = (
    "verdict",
    "benchmark",
    "case",
    "base",
    "head",
    "change",
    "95% interval",
    "replicas",
    "instructions",
    "",
)
_STYLES = {
    "broken": "bold red",
    "slower": "bold red",
    "inconclusive": "yellow",
    "faster": "green",
    "fixed": "green",
}


def comparison_json(run: Run) -> Json:
    manifest = run.manifest
    assert manifest.base
    return {
        "run": run.id,
        "finished": run.finished,
        "pending": run.pending,
        "base": to_json(manifest.base),
        "head": to_json(manifest.build),
        **{
            name: manifest.details[name]
            for name in ("threshold", "across", "identical", "differences", "groups")
        },
        "models": [to_json(effect) for effect in effects_in(run)],
        "results": [result.public() for result in run.results],
    }


def empty_json(threshold: float, across: str | None) -> Json:
    """The JSON document of a comparison that selected no case, and so never began."""
    unknown = dict.fromkeys(("run", "base", "head", "identical"))
    none: Json = {name: [] for name in ("differences", "groups", "models", "results")}
    return {**unknown, "finished": True, "pending": 0, "threshold": threshold, "across": across, **none}


def write_markdown(run: Run, path: Path | None) -> None:
    if path:
        save(path, comparison_markdown(run).encode())


def print_comparison(run: Run) -> None:
    out, manifest = output.console(), run.manifest
    across, judged = manifest.details["across"], text.worst_first(run.results)
    for sentence in text.preamble(run):
        output.line(out, sentence, "bold yellow" if sentence == text.IDENTICAL else "")
    if judged:
        out.print()
        print_grid(out, _HEADER, [_row(*each, across) for each in judged], right=range(3, 9))
    _print_reasons(out, judged, across)
    out.print()
    for group in text.groups_shown(run):
        output.line(out, f"geometric mean, {group['label']}: {text.mean_text(group)}")
    for effect in effects_in(run):
        output.line(out, f"model {text.effect_text(effect)}")
    output.line(out, text.tally(run), "bold")
    if "unpaired" not in manifest.details:
        output.line(
            out, f"run {run.id}{f' ({manifest.label})' if manifest.label else ''} on {manifest.machine.cpu}"
        )


def _row(result: Result, verdict: Verdict, across: str | None) -> list[Cell]:
    style = "bold red" if result.failed else _STYLES.get(verdict.verdict, "")
    base, head, change, interval = text.number_cells(result, verdict)
    names = (verdict.verdict, style), result.case.name, text.case_text(result.case, across)
    replicas = str(len(verdict.replica_ratios) or "")
    counted = text.count_change(result, verdict) if result.time_ns else ""
    return [*names, base, head, (change, style), interval, replicas, counted, text.caveats(result)]


def _print_reasons(out: Console, judged: Sequence[tuple[Result, Verdict]], across: str | None) -> None:
    """Cases with one explanation share it, so that a hundred unsupported ones take one paragraph."""
    explained = ((r, v) for r, v in judged if v.explanation or v.verdict != "same")
    paragraphs = group_by(explained, lambda pair: (pair[1].verdict, *text.explanations(*pair)))
    if paragraphs:
        out.print()
    for (outcome, *lines), results in paragraphs.items():
        case = results[0][0].case
        others = f" and {len(results) - 1:,} more" if len(results) > 1 else ""
        name = f"{case.suite}/{case.name} {text.case_text(case, across)} [{case.id}]{others}"
        output.line(out, f"{outcome}: {name}", _STYLES.get(outcome, "dim"))
        for line in lines:
            output.line(out, f"  {line}")
