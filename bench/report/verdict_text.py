"""The words for a comparison, which the terminal, Markdown and the page share."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from bench import wording
from bench.catalog.axes import AXES
from bench.grouping import group_by
from bench.metrics import EVIDENCE_METRICS, INSTRUCTIONS, TIME
from bench.records import Case, Outcome, Result, Run, Verdict, across_keys
from bench.report.result_text import slow_calls_text
from bench.serialisation import Json
from bench.stats.model_effect import Effect

WORST_FIRST: tuple[Outcome, ...] = "broken", "slower", "inconclusive", "faster", "fixed", "same", "skipped"
IDENTICAL = "Both sides are the same binaries and settings."
MAX_KERNELS = 6  # named for one side of one case
MAX_LAYERS = 3  # named as the cause of an effect on a model


def size_order(outcome: Outcome | None, ratio: float | None) -> float:
    """A sort key among cases with one verdict: the largest gain first if faster, or else the largest loss."""
    return (ratio or 1) * (1 if outcome == "faster" else -1)


def worst_first(results: Iterable[Result]) -> list[tuple[Result, Verdict]]:
    def rank(judged: tuple[Result, Verdict]) -> tuple[int, float]:
        result, verdict = judged
        # A case that fails on both sides is skipped, but it is still a finding.
        severity = 0 if result.failed else WORST_FIRST.index(verdict.verdict)
        return severity, size_order(verdict.verdict, verdict.ratio)

    return sorted(((result, result.verdict) for result in results if result.verdict), key=rank)


def tally(run: Run) -> str:
    counts = Counter(result.verdict.verdict for result in run.results if result.verdict)
    listed = ", ".join(f"{counts[outcome]:,} {outcome}" for outcome in WORST_FIRST if counts[outcome])
    threshold = f"at a threshold of {run.manifest.details['threshold']:g}%"
    return f"{wording.count(len(run.results), 'case')} {threshold}{listed and f': {listed}'}"


def preamble(run: Run) -> Iterator[str]:
    """The sentences that go before the verdicts."""
    details = run.manifest.details
    if details["identical"]:
        yield IDENTICAL
    yield from details["differences"]
    if "unpaired" in details:
        yield "These runs were not paired, so the intervals include all the noise of both runs."
        if any((cases := details["unpaired"]).values()):
            yield f"Head adds {wording.count(cases['added'], 'case')}, and removes {cases['removed']:,}."
    if not run.finished:
        yield f"The run is unfinished{f', and lacks {run.pending:,} of its cases' if run.pending else ''}."


def case_text(case: Case, across: str | None = None) -> str:
    """The case's parameters, its axes that are not at their default, and its values of the --across keys."""
    words = [case.variant]
    keys = across_keys(across)
    if "backend" in keys or case.backend not in ("", Case.backend):
        words.append(case.backend)
    for key in (key for key in keys if key != "backend" and key in case.choices):
        value = case.choices[key]
        if not ((value != AXES[key].default) if key in AXES else (str(value) in case.variant)):
            words.append(str(value) if key in ("mode", "dtype", "pass") else f"{key}={value}")
    return " ".join(words).strip()


def change(ratio: float | None) -> str:
    """A percentage for a ratio between a half and two, and otherwise a factor."""
    if ratio is None:
        return ""
    if ratio >= 2:
        return f"{ratio:.3g}x"
    return f"{ratio:.2g}x" if ratio <= 0.5 else f"{ratio - 1:+.1%}"


def interval(low: float | None, high: float | None) -> str:
    if not (low and high):
        return ""
    return f"{low:.3g}x to {high:.3g}x" if low <= 0.5 or high >= 2 else f"{change(low)} to {change(high)}"


def mean_text(group: Json) -> str:
    cases = wording.count(len(group["ids"]), "case")
    return f"{change(group['ratio'])} ({interval(group['ratio_low'], group['ratio_high'])}) over {cases}"


def effect_text(effect: Effect) -> str:
    where = [
        f"{name}={value}"
        for name, value in effect.axes.items()
        if name not in AXES or name == "backend" or value != AXES[name].default
    ]
    size = f"{change(effect.ratio)} ({interval(effect.ratio_low, effect.ratio_high)})"
    times = f"{wording.duration(effect.base_ns)} to {wording.duration(effect.base_ns * effect.ratio)}"
    calls = wording.count(effect.all_calls, "call")
    calls = f"{effect.calls:,} of {calls}" if effect.calls < effect.all_calls else calls
    most = ", ".join(
        f"{layer['name']} {'+' if layer['change_ns'] > 0 else '-'}{wording.duration(abs(layer['change_ns']))}"
        for layer in effect.layers[:MAX_LAYERS]
    )
    return f"{effect.suite}, {' '.join(where)}: {size}, {times} over {calls}{most and f'; most from {most}'}"


def groups_shown(run: Run) -> list[Json]:
    """The groups whose cases are all among the run's results, from which -k may have removed some."""
    ids = {result.case.id for result in run.results}
    return [group for group in run.manifest.details["groups"] if ids.issuperset(group["ids"])]


def number_cells(result: Result, verdict: Verdict) -> list[str]:
    """The base's time, the head's time, the change and its interval. A side with no time shows its status."""
    if counted := not result.time_ns and count_change(result, verdict):
        counts = verdict.base_instructions, result.evidence.instructions
        return [*(INSTRUCTIONS.format(count or 0) for count in counts), f"{counted} instructions", ""]
    sides = (verdict.base_time_ns, verdict.base_status), (result.mean_ns or result.time_ns, result.status)
    times = [TIME.format(time) if time else str(status) for time, status in sides]
    return [*times, change(verdict.ratio), interval(verdict.ratio_low, verdict.ratio_high)]


def count_change(result: Result, verdict: Verdict) -> str:
    before, after = verdict.base_instructions, result.evidence.instructions
    return change(after / before) if before and after else ""


def explanations(result: Result, verdict: Verdict) -> list[str]:
    """The verdict's own explanation, or else the kernels and other metrics of each side."""
    if verdict.explanation:
        return [verdict.explanation, *(result.evidence.counterexample or "").splitlines()]
    head, lines = result.evidence, [f"cause: {verdict.cause}"] if verdict.cause else []
    if any(gone_and_new := kernel_differences(verdict.base_kernels, head.kernels)):
        sides = zip(("base", "head"), gone_and_new, strict=True)
        lines.append(
            "kernels: " + "; ".join(f"only {side} ran {_kernels(own)}" for side, own in sides if own)
        )
    elif head.kernels:
        lines.append(f"kernels: both ran {_kernels(head.kernels)}")
    return lines + [
        f"{title.lower()}: {text}" for title, text in evidence_changes(vars(head) | vars(verdict), " to ")
    ]


def by_cause(results: Iterable[Result]) -> list[tuple[str, list[Result]]]:
    """The slower cases of each cause, the most common first."""
    causes = group_by(results, lambda result: result.verdict.cause if result.verdict else None)
    return sorted(((cause, own) for cause, own in causes.items() if cause), key=lambda each: -len(each[1]))


def kernel_differences(base: Sequence[str], head: Sequence[str]) -> tuple[list[str], list[str]]:
    """The kernels that only the base ran, and those that only the head ran."""
    return [name for name in base if name not in head], [name for name in head if name not in base]


def evidence_changes(columns: Json, joiner: str) -> Iterator[tuple[str, str]]:
    """The title of each evidence metric that both sides have in these columns, and its two values."""
    for metric in EVIDENCE_METRICS:
        before, after = columns.get(f"base_{metric.column}"), columns.get(metric.column)
        if before is not None and after is not None:
            same = (text := metric.format(after)) == metric.format(before)
            yield metric.title, f"{text} on both" if same else metric.format(before, after, joiner=joiner)


def caveats(result: Result) -> str:
    """Whatever weakens the correctness check behind a verdict, and any slow calls."""
    case, slow_calls = result.case, slow_calls_text(result.time_ns, result.mean_ns)
    remarks = {
        "unchecked": result.status == "unchecked" and result.time_ns,
        "known fault": result.known_fault,
        slow_calls: slow_calls,
        f"tolerance {case.tolerance}": case.tolerance,
    }
    return ", ".join(remark for remark, applies in remarks.items() if applies)


def _kernels(names: Iterable[str]) -> str:
    listed = list(dict.fromkeys(names))
    rest = f" and {len(listed) - MAX_KERNELS} more" if len(listed) > MAX_KERNELS else ""
    return ", ".join(listed[:MAX_KERNELS]) + rest
