"""Writes a run or a comparison as GitHub-flavoured Markdown, cut to fit a limit."""

import re
from bisect import bisect_right
from collections.abc import Callable, Container, Iterable, Iterator, Sequence

from bench import wording
from bench.metrics import measurements
from bench.records import Run, count_statuses
from bench.report.views.comparison import ComparedCase, ComparisonView, by_cause
from bench.report.views.problem_scores import problem_scores
from bench.report.views.ranks import Standing
from bench.report.views.results import disturbance, remarks, time_cells
from bench.report.views.run import RunView

COMMENT_BYTES = 65_000  # GitHub refuses a comment of more than 65,536 characters; the rest is for a marker
MAX_LINES = 10  # in each list that is not cut to fit
MAX_TEXT_CHARACTERS = 500  # characters: one long reason must not crowd out the other findings
MIN_ROW_BYTES = 15  # bytes in a row of a table, which bounds how many rows can fit

_MARKUP = re.compile(r"[\\`*_{}\[\]<>|~#!$&]")
_LINKED = re.compile(r"[@#]|:(?=//|[\w\\+-]+:)|\bwww(?=\.)")  # a mention, an issue, an address or an emoji
_REASONS = "Case", "Backend", "Status", "Reason"
_TIMES = "Case", "Backend", "Status", "Time", "Spread", "Rank", "Speed-up", "Rate", "Remarks"
_VERDICTS = "Verdict", "Case", "Base", "Head", "Change", "Interval"


def as_markdown(run: Run, limit: int | None = None) -> str:
    """With no limit in bytes, a comparison is still cut to fit a pull request's comment."""
    if run.manifest.kind == "compare":
        return comparison_markdown(run, COMMENT_BYTES if limit is None else limit)
    return run_markdown(run, limit)


def run_markdown(run: Run, limit: int | None = None) -> str:
    """The failures come first. Past `limit` bytes, the last rows are left out, and a line says so."""
    view = RunView(run.results)
    rows: dict[str, list[list[str]]] = {"Findings": [], "Times": [], "Not timed": []}
    for result in run.results:
        heading = "Findings" if result.failed else "Times" if measurements(result) else "Not timed"
        rows[heading].append(list(map(literal, _result_cells(view.standings[result.case.id]))))
    opening = _opening(run, view)

    def document(count: int) -> str:
        parts, left = [*opening], len(run.results) - count
        for heading, own in rows.items():
            header, right = (_TIMES, range(3, 8)) if heading == "Times" else (_REASONS, range(0))
            parts += [f"### {heading}", _table(header, own[:count], right)] if own[:count] else []
            count = max(count - len(own), 0)
        if left:
            parts.append(
                f"{wording.count(left, 'more case')} did not fit here. `bench show {run.id}` has them all."
            )
        return "\n\n".join(parts) + "\n"

    return document(len(run.results)) if limit is None else _longest_within(limit, document, len(run.results))


def comparison_markdown(run: Run, limit: int = COMMENT_BYTES) -> str:
    """At most `limit` bytes of UTF-8. The cases at the end of the worst-first order are dropped first."""
    view = ComparisonView(run)
    document = _longest_within(limit, lambda count: _comparison(view, count), len(view.cases))
    return document.encode()[:limit].decode(errors="ignore")


def literal(text: str) -> str:
    """Escapes text as one line that cannot become markup, a table cell, a link, a mention or an issue."""
    line = wording.printable(" ".join(text.split()))
    line = line if len(line) <= MAX_TEXT_CHARACTERS else f"{line[:MAX_TEXT_CHARACTERS]}…"
    # GitHub finds mentions and links after it has read the escapes, so only a joiner within them stops it.
    return _LINKED.sub(r"\g<0>&#8288;", _MARKUP.sub(r"\\\g<0>", line))


def _opening(run: Run, view: RunView) -> list[str]:
    manifest = run.manifest
    facts = [
        f"torch {manifest.build.torch}" if manifest.build.torch else "",
        manifest.machine.cpu,
        f"commit {manifest.commit}" if manifest.commit else "",
        f"run {run.id}",
    ]
    parts = [
        f"## bench: {literal(manifest.label or run.id)}",
        f"**{wording.tally(count_statuses(run.results))}**",
        literal(" · ".join(filter(None, facts))),
        disturbance(run),
        *(literal(str(score)) for score in problem_scores(run.results)),
        *(
            f"**{literal(title)}:** {' '.join(map(literal, sentences))}"
            for title, sentences in view.summary()[:MAX_LINES]
        ),
    ]
    if not run.finished:
        parts.append(f"**This run is unfinished:** it did not reach {wording.count(run.pending, 'case')}.")
    if run.missing_shards:
        parts.append(f"**Missing shards:** {', '.join(map(str, run.missing_shards))}.")
    return list(filter(None, parts))


def _result_cells(standing: Standing) -> list[str]:
    result, case = standing.result, standing.case
    cells = [f"{case.suite}/{case.name} {case.variant}", case.backend, result.status]
    if not measurements(result):
        known = f" (known fault: {case.expect.reason})" if result.known_fault and case.expect else ""
        return [*cells, f"{result.reason or ''}{known}"]
    rank = standing.rank_text and f"{standing.place}{' (tied)' * standing.tied}"
    speedup = "baseline" if standing.baseline is result else standing.speedup_text
    speedup += f" ({standing.interval_text(' to ')})" if standing.interval else ""
    time, spread, rate = time_cells(result)
    notes = [*remarks(result), *["a known fault that now passes"] * result.fault_gone, *result.evidence.notes]
    return [*cells, time, spread, rank, speedup, rate, "; ".join(notes)]


def _comparison(view: ComparisonView, count: int) -> str:
    manifest, left = view.run.manifest, len(view.cases) - count
    notable = [each for each in view.cases[:count] if not _is_folded(each)]
    folded = list(filter(_is_folded, view.cases[:count]))
    parts = [
        f"### {view.tally}",
        "\n".join(f"- {literal(sentence)}" for sentence in view.preamble),
        _verdicts(notable),
        "\n".join(_cause(*each) for each in by_cause(notable)[:MAX_LINES]),
        "\n".join(f"- Geometric mean, {literal(str(mean))}" for mean in view.means[:MAX_LINES]),
        "\n".join(f"- Model {literal(effect)}" for effect in view.effects[:MAX_LINES]),
        _folded("Why", "\n".join(line for each in notable for line in _why(each))),
        _folded(f"{len(folded):,} same or skipped", _verdicts(folded)),
        f"{wording.count(left, 'more case')} did not fit." if left else "",
        f"<sub>Run {literal(manifest.id)} on {literal(manifest.machine.cpu)}. Intervals are 95%.</sub>",
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _is_folded(compared: ComparedCase) -> bool:
    return compared.outcome in ("same", "skipped") and not compared.is_finding


def _verdicts(cases: Sequence[ComparedCase]) -> str:
    rows = []
    for each in cases:
        outcome = f"**{each.outcome}**" if each.is_finding else each.outcome
        outcome += f" ({literal(', '.join(each.caveats))})" if each.caveats else ""
        change = f"{each.change.text} {each.measure}".strip()
        rows.append([outcome, _name(each), *each.sides, change, each.change.interval])
    return _table(_VERDICTS, rows, range(2, 6)) if rows else ""


def _cause(cause: str, cases: Sequence[ComparedCase]) -> str:
    return f"- Cause for {wording.first_few(list(map(_name, cases)), 1)}: {literal(cause)}"


def _why(compared: ComparedCase) -> Iterator[str]:
    if lines := compared.explanations():
        yield f"- {_name(compared)}"
        yield from (f"  - {literal(line)}" for line in lines if line not in compared.counterexample)
        # Indented as code, which no text can end as it could a fence.
        code = [f"        {wording.printable(line)}" for line in lines if line in compared.counterexample]
        yield from ["", *code] if code else ()


def _name(compared: ComparedCase) -> str:
    return literal(f"{compared.case.name} {compared.words}")


def _folded(summary: str, body: str) -> str:
    return f"<details><summary>{summary}</summary>\n\n{body}\n\n</details>" if body else ""


def _table(header: Sequence[str], rows: Iterable[Sequence[str]], right: Container[int]) -> str:
    """The columns in `right` are aligned to the right."""
    rule = ["--:" if index in right else "---" for index in range(len(header))]
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))


def _longest_within(limit: int, document: Callable[[int], str], rows: int) -> str:
    """`document(n)` for the largest n up to `rows` that fits `limit` bytes, or else for no rows."""
    most = min(rows, limit // MIN_ROW_BYTES)
    if len((whole := document(most)).encode()) <= limit:
        return whole
    return document(max(0, bisect_right(range(most), limit, key=lambda n: len(document(n).encode())) - 1))
