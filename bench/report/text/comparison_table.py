"""Prints a comparison in the terminal, and the profiles of `bench explain`."""

from collections.abc import Sequence

from rich.console import Console

from bench import wording
from bench.grouping import group_by
from bench.metrics import INSTRUCTIONS
from bench.records import Case, PlaceTime, Profile, Result, Run
from bench.report.text.columns import Cell, GridRow, fits, print_grid
from bench.report.text.output import GAP, console, line, paragraph
from bench.report.text.run_table import LONG_OUTPUT
from bench.report.views import profiles
from bench.report.views.comparison import (
    IDENTICAL,
    ComparedCase,
    ComparisonView,
    by_cause,
    case_text,
    worst_first,
)
from bench.report.views.results import caveats

MAX_FINDINGS = 5  # repeated at the end of a long table
NOTED_SHARE = 0.02  # of the head's time: a smaller change in a function is not coloured

_FIGURES = "base", "head", "change", "95% interval", "replicas", "instructions"
_STYLES = {"inconclusive": "yellow", "faster": "green", "fixed": "green"}


def print_comparison(run: Run) -> None:
    out, manifest, view = console(), run.manifest, ComparisonView(run)
    for sentence in view.preamble:
        line(out, sentence, "bold yellow" if sentence == IDENTICAL else "")
    _print_verdicts(out, view.cases)
    _print_reasons(out, view.cases)
    if len(view.cases) > LONG_OUTPUT:
        _print_verdicts(out, [each for each in view.cases if each.is_finding][:MAX_FINDINGS], "the worst")
    out.print()
    for mean in view.means:
        paragraph(out, f"geometric mean, {mean}")
    for effect in view.effects:
        paragraph(out, f"model {effect}")
    paragraph(out, view.tally, "bold")
    if "unpaired" not in manifest.details:
        label = f" ({manifest.label})" if manifest.label else ""
        paragraph(out, f"run {run.id}{label} on {manifest.machine.cpu}")


def print_profiles(results: Sequence[Result], differences: Sequence[str], across: str | None) -> None:
    out, cases = console(), worst_first(results, across)
    for sentence in differences:
        line(out, sentence)
    for why in dict.fromkeys(r.profile.not_sampled for r in results if r.profile and r.profile.not_sampled):
        line(out, f"torch's operators are shown in place of native functions, as {why}.", "yellow")
    for each in cases:
        line(out, f"\n{each.outcome}: {full_name(each.case, across, each.caveats)}", "bold")
        if each.change.ratio:
            line(out, f"{' to '.join(each.sides)}, {each.change}")
        else:
            line(out, each.verdict.explanation or each.result.reason or "it has no call to time")
        if each.verdict.cause:
            line(out, f"cause: {each.verdict.cause}", "red")
        _print_profile(out, each.result.profile)
    for result in () if cases else results:
        is_unchecked = result.status == "unchecked" and bool(result.time_ns)
        name = full_name(result.case, across, ["unchecked"] * is_unchecked + caveats(result))
        if result.time_ns:
            line(out, f"\n{name}: {wording.duration(result.time_ns)}", "bold")
        else:
            line(out, f"\n{result.status}: {name}", "bold")
            line(out, result.reason or "it has no call to time")
        _print_profile(out, result.profile)
    if len(results) > 1 and (causes := by_cause(cases)):
        out.print()
        for cause, own in causes:
            line(out, f"{wording.count(len(own), 'slower case')}: {cause}", "bold")


def full_name(case: Case, across: str | None = None, remarks: Sequence[str] = ()) -> str:
    name = f"{case.suite}/{case.name} {case_text(case, across)} [{case.id}]"
    return f"{name} ({', '.join(remarks)})" if remarks else name


def _print_verdicts(out: Console, cases: Sequence[ComparedCase], title: str = "verdict") -> None:
    """In a narrow terminal, the name of each case has a line of its own."""
    if not cases:
        return
    wide: list[GridRow] = []
    narrow: list[GridRow] = []
    for each in cases:
        style, change = _style(each), each.change
        figures: list[Cell] = [
            *each.sides,
            (f"{change.text} {each.measure}".strip(), style),
            change.interval,
            str(len(each.verdict.replica_ratios) or ""),
            each.change_in(INSTRUCTIONS).text * (each.metric is not INSTRUCTIONS),
            ", ".join(each.caveats),
        ]
        wide.append([(each.outcome, style), each.case.name, each.words, *figures])
        narrow += [f"{each.case.name} {each.words}", [(GAP + each.outcome, style), *figures]]
    header = [title, "benchmark", "case", *_FIGURES, ""]
    if not fits(out, header, wide):
        header, wide = [title, *_FIGURES, ""], narrow
    out.print()
    print_grid(out, header, wide, range(header.index("base"), len(header) - 1), ["replicas"])


def _print_reasons(out: Console, cases: Sequence[ComparedCase]) -> None:
    """Cases with one explanation share it, so that a hundred unsupported ones take one paragraph."""
    explained = (each for each in cases if each.verdict.explanation or each.outcome != "same")
    paragraphs = group_by(explained, lambda each: (each.outcome, *each.explanations()))
    if paragraphs:
        out.print()
    for (outcome, *lines), own in paragraphs.items():
        names = wording.first_few([full_name(each.case, each.across) for each in own], 1)
        line(out, f"{outcome}: {names}", _style(own[0]) or "dim")
        for text in lines:
            line(out, f"  {text}")


def _style(compared: ComparedCase) -> str:
    return "bold red" if compared.is_finding else _STYLES.get(compared.outcome, "")


def _print_profile(out: Console, profile: Profile | None) -> None:
    if profile:
        _print_places(out, profile, "function", profile.functions)
        if not profile.not_sampled:
            _print_places(out, profile, "library", profile.libraries)
        rows: list[GridRow] = [
            [f"  {row.title}", row.base or "", row.head] for row in profiles.fact_rows(profile)
        ]
        print_grid(out, ("  in one call", "base", "head" if profile.base_call else ""), rows)


def _print_places(out: Console, profile: Profile, title: str, places: Sequence[PlaceTime]) -> None:
    rows: list[list[Cell]] = []
    for place, base, head, change in profiles.place_rows(places):
        is_noted = profile.base_call and abs(place.change_ns) >= NOTED_SHARE * profile.head_call.time_ns
        style = ("red" if place.change_ns > 0 else "green") if is_noted else ""
        library = place.library if title == "function" else ""
        rows.append(
            [base and f"  {base}", f"{'' if base else '  '}{head}", (change, style), place.name, library]
        )
    numbers = ("base", "head", "change") if profile.base_call else ("", "time", "share")
    print_grid(out, (*numbers, title, "library"), rows, right=range(3))
