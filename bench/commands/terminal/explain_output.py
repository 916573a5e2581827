"""Prints each case's profile in the terminal, and writes it as JSON."""

from collections.abc import Sequence

from rich.console import Console

from bench import wording
from bench.commands.comparing.explain import Explanation
from bench.commands.terminal import output
from bench.commands.terminal.columns import Cell, print_grid
from bench.records import PlaceTime, Profile, Result
from bench.report import profile_text, verdict_text
from bench.serialisation import Json

NOTED_SHARE = 0.02  # of the head's time: a smaller change in a function is not coloured


def explanation_json(found: Explanation) -> Json:
    unprofiled: Json = {"functions": [], "libraries": [], "cause": None}
    unprofiled |= dict.fromkeys(("base_call", "head_call", "not_sampled"))
    return {
        "differences": list(found.differences),
        "results": [unprofiled | r.public() for r in found.results],
    }


def print_explanation(found: Explanation) -> None:
    out, results = output.console(), found.results
    for sentence in found.differences:
        output.line(out, sentence)
    for why in dict.fromkeys(r.profile.not_sampled for r in results if r.profile and r.profile.not_sampled):
        output.line(out, f"torch's operators are shown in place of native functions, as {why}.", "yellow")
    for result in [result for result, _ in verdict_text.worst_first(results)] or results:
        out.print()
        _print_case(out, result, found.across)
    if len(results) > 1 and (causes := verdict_text.by_cause(results)):
        out.print()
        for cause, own in causes:
            output.line(out, f"{wording.count(len(own), 'slower case')}: {cause}", "bold")


def _print_case(out: Console, result: Result, across: str | None) -> None:
    case, verdict = result.case, result.verdict
    name = f"{case.suite}/{case.name} {verdict_text.case_text(case, across)} [{case.id}]"
    if caveats := verdict_text.caveats(result):
        name += f" ({caveats})"
    if verdict and verdict.ratio:
        base, head, change, interval = verdict_text.number_cells(result, verdict)
        output.line(out, f"{verdict.verdict}: {name}", "bold")
        output.line(out, f"{base} to {head}, {change} ({interval})")
    elif result.time_ns and not verdict:
        output.line(out, f"{name}: {wording.duration(result.time_ns)}", "bold")
    else:
        output.line(out, f"{verdict.verdict if verdict else result.status}: {name}", "bold")
        output.line(out, (verdict and verdict.explanation) or result.reason or "it has no call to time")
    if verdict and verdict.cause:
        output.line(out, f"cause: {verdict.cause}", "red")
    if profile := result.profile:
        _print_places(out, profile, "function", profile.functions)
        if not profile.not_sampled:
            _print_places(out, profile, "library", profile.libraries)
        rows = [[f"  {row.title}", row.base or "", row.head] for row in profile_text.fact_rows(profile)]
        print_grid(out, ("  in one call", "base", "head" if profile.base_call else ""), rows)


def _print_places(out: Console, profile: Profile, title: str, places: Sequence[PlaceTime]) -> None:
    rows: list[list[Cell]] = []
    for place, base, head, change in profile_text.place_rows(places):
        is_noted = profile.base_call and abs(place.change_ns) >= NOTED_SHARE * profile.head_call.time_ns
        style = ("red" if place.change_ns > 0 else "green") if is_noted else ""
        library = place.library if title == "function" else ""
        rows.append(
            [base and f"  {base}", f"{'' if base else '  '}{head}", (change, style), place.name, library]
        )
    numbers = ("base", "head", "change") if profile.base_call else ("", "time", "share")
    print_grid(out, (*numbers, title, "library"), rows, right=range(3))
