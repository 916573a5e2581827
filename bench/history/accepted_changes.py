"""Reads and writes bench-accepted.yaml, the checked-in list of regressions that raise no alert."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from io import StringIO
from math import ceil, exp, inf
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import ScalarNode
from ruamel.yaml.resolver import VersionedResolver
from ruamel.yaml.scalarstring import DoubleQuotedScalarString as Quoted

from bench import metrics, wording
from bench.errors import BenchError
from bench.grouping import group_by
from bench.history.changes import Change, SeriesAnalysis
from bench.history.timeline import STATES, DatedRun
from bench.paths import resolved
from bench.serialisation import Json, from_json, to_json
from bench.store.run_files import whole_file, writing
from bench.wording import printable

DEFAULT_FILE = Path("bench-accepted.yaml")
SHORTEST_PREFIX = 7  # of a commit, as git abbreviates
MAX_DEPTH = 8  # a case's id is 4 levels deep; the parser takes minutes over thousands
POSITION_SLACK = 2  # runs by which a step may lie from an entry that names no series


@dataclass(frozen=True)
class Acceptance:
    """An entry of the file. Its fields are the entry's keys."""

    commit: str | None = None
    run: str | None = None
    reason: str = ""
    series: str | None = None  # None for all
    metric: str | None = None  # a metric's name; None for all
    up_to: float | None = None  # the largest factor that is accepted
    cases: tuple[str, ...] | None = None  # None for all that change at exactly this commit

    def refers_to(self, run: DatedRun) -> bool:
        is_named = run.manifest.id == self.run or same_commit(self.commit, run.manifest.commit)
        return is_named and self.series in (None, run.manifest.series)


def same_commit(one: str | None, other: str | None) -> bool:
    if not one or not other:
        return False
    short, long = sorted((one.lower(), other.lower()), key=len)
    is_hash = len(short) >= SHORTEST_PREFIX and not long.strip("0123456789abcdef")
    return short == long or (is_hash and long.startswith(short))


def mark_accepted(
    analyses: Sequence[SeriesAnalysis], entries: Sequence[Acceptance], runs: Sequence[DatedRun]
) -> list[Acceptance]:
    """Returns the entries that match no regression, in any state and of any size."""
    of_case = group_by(analyses, lambda analysis: analysis.series.id)
    matched: dict[int, list[Acceptance]] = defaultdict(list)  # by the change's `id`
    for entry in entries:
        indices = [number for number, run in enumerate(runs) if entry.refers_to(run)]
        for case in (of_case if entry.cases is None else entry.cases) if indices else ():
            for change in _named_by(entry, indices, of_case.get(case, [])):
                matched[id(change)].append(entry)
    regressions = (change for analysis in analyses for change in analysis.changes if change.worse)
    for change in sorted(regressions, key=lambda change: change.run):
        own = matched[id(change)]
        for earlier in _continued_by(change, of_case[change.series.id]):
            own += matched[id(earlier)]
        factor = np.inf if change.ratio == 0 else change.factor
        if change.is_finding and (large_enough := [e for e in own if factor <= (e.up_to or np.inf)]):
            change.state, change.reason = "accepted", large_enough[0].reason
    used = {id(entry) for own in matched.values() for entry in own}
    return [entry for entry in entries if id(entry) not in used]


def _named_by(entry: Acceptance, indices: Sequence[int], of_case: Sequence[SeriesAnalysis]) -> list[Change]:
    """For each time series and metric, the nearest regression that the entry's runs may have begun."""
    near: list[tuple[tuple[int, bool, int], Change]] = []
    for change in (change for analysis in of_case for change in analysis.changes if change.worse):
        if entry.metric not in (None, change.metric.name) or (
            change.from_the_start and change.run not in indices
        ):
            continue
        may_move = change.creep or entry.cases is not None
        first, last = (change.earliest, change.latest) if may_move else (change.at, change.at)
        is_noisy = change.metric.is_numeric and not change.metric.exact
        slack = POSITION_SLACK if may_move and is_noisy and entry.series is None else 0
        for at in np.searchsorted(change.runs, indices).tolist():
            if min(first, change.at - slack) <= at <= max(last, change.at + slack):
                near.append(
                    ((not first <= at <= last and at != change.at, change.creep, abs(at - change.at)), change)
                )
    near.sort(key=lambda pair: pair[0])
    # The slack is only for an entry whose own step has moved, and so is nowhere to be seen.
    near = [(rank, change) for rank, change in near if rank[0] == near[0][0][0]]
    nearest = {(id(change.series), change.metric): change for _, change in reversed(near)}
    # Reruns of a commit may hold several steps. An entry that names no series or no case is for them all.
    is_broad = entry.series is None or entry.cases is None
    return [
        *nearest.values(),
        *(c for (_, creep, distance), c in near if is_broad and not (creep or distance)),
    ]


def _continued_by(change: Change, analyses: Sequence[SeriesAnalysis]) -> list[Change]:
    """A new base or kind of machine begins a new series, where the case's last regressions show again."""
    if not change.from_the_start:
        return []
    runs = [analysis.series.points["run"] for analysis in analyses]
    previous = analyses[int(np.argmax([own[own < change.run].max(initial=-1) for own in runs]))]
    return [
        each
        for each in previous.changes
        if each.worse and each.metric == change.metric and each.run < change.run <= (each.undone or np.inf)
        if _gave_a_wrong_answer(each) or not _gave_a_wrong_answer(change)
    ]


def _gave_a_wrong_answer(change: Change) -> bool:
    return not change.metric.is_numeric and STATES[change.series.points["state"][change.at]] == "wrong"


def entries_for(
    changes: Iterable[Change], runs: Sequence[DatedRun], reason: str, threshold: float
) -> list[Acceptance]:
    """Cases share an entry only if their limits are within a threshold, so none gets another's margin."""
    margin = 1 + threshold / 100

    def limit(change: Change) -> float:
        """It leaves room for one more threshold, or for the change's interval."""
        return ceil(100 * change.factor * max(margin, exp(change.half_width))) / 100 if change.ratio else inf

    def place(change: Change) -> tuple[int, str | None, str]:
        """A commit stands for the first step in its runs, so a step between two of them has none."""
        commit, earlier = (runs[at].manifest.commit for at in (change.run, change.runs[change.at - 1]))
        return change.run, None if change.at and commit == earlier else commit, change.metric.name

    entries: list[Acceptance] = []
    for (index, commit, metric), own in group_by(changes, place).items():
        manifest = runs[index].manifest
        run = None if commit else manifest.id
        while own:
            largest = max(map(limit, own))
            cases = tuple({change.series.id: 0 for change in own if limit(change) >= largest / margin})
            up_to = largest if largest < inf else None
            entries.append(Acceptance(commit, run, reason, manifest.series, metric, up_to, cases))
            own = [change for change in own if change.series.id not in cases]
    return entries


def read_accepted(path: Path | None) -> list[Acceptance]:
    """Reads this file, or else the default one. Only the default one may be absent."""
    if path is None and not DEFAULT_FILE.exists():
        return []
    path = path or DEFAULT_FILE
    # Every value is read as text, since a commit such as 1234e56 or 0012345 is not a number.
    document = _load(path, "base")
    if not document:
        return []
    if not isinstance(document, dict) or set(document) != {"accepted"}:
        raise BenchError(f"{path}: expected the one key `accepted`, with a list under it")
    entries = document["accepted"] or []
    if not isinstance(entries, list):
        raise BenchError(f"{path}: `accepted` must be a list, each entry starting with a dash")
    return [_entry(entry, path, number) for number, entry in enumerate(entries)]


def add_accepted(path: Path, entries: Sequence[Acceptance], titles: dict[str, str]) -> None:
    """Appends the entries, and keeps the file's comments. Each case's title is a comment beside its id."""
    document = (_load(path, "rt") if path.exists() else None) or CommentedMap()
    if not document.get("accepted"):
        document["accepted"] = CommentedSeq()
    for entry in entries:
        given: Json = {key: str(value) for key, value in to_json(entry).items() if value is not None}
        # In quotes, since other programs would read a commit such as 12e4567 as a number.
        given |= {key: Quoted(given[key]) for key in ("commit", "run", "reason", "series") if key in given}
        cases = given["cases"] = CommentedSeq(map(Quoted, entry.cases or ()))
        for index, case in enumerate(cases):
            cases.yaml_add_eol_comment("# " + printable(" ".join(titles[case].split())), index, column=0)
        document["accepted"].append(CommentedMap(given))
    yaml, text = _yaml("rt"), StringIO()
    yaml.indent(sequence=4, offset=2)
    yaml.width = 1000  # a reason stays on its line
    yaml.dump(document, text)
    # A file with nothing but comments has no document, so ruamel would lose them.
    earlier = path.read_text("utf-8-sig") if path.exists() and not _load(path, "base") else ""
    kept = "".join(f"{line}\n" for line in earlier.splitlines() if line.lstrip().startswith("#"))
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with whole_file(resolved(path)) as file:
            file.write((kept + text.getvalue()).encode())


class _TextResolver(VersionedResolver):
    """Takes every value for text, so that the file's 12e4567 is not written back as .inf."""

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        as_text = kind is ScalarNode and value
        return self.DEFAULT_SCALAR_TAG if as_text else super().resolve(kind, value, implicit)


def _yaml(kind: str) -> YAML:
    yaml = YAML(typ=kind, pure=True)
    yaml.Resolver, yaml.preserve_quotes, yaml.max_depth = _TextResolver, True, MAX_DEPTH
    return yaml


def _load(path: Path, kind: str) -> Any:
    try:
        return _yaml(kind).load(path.read_bytes())
    except OSError as error:
        raise BenchError(f"cannot read {path}: {error.strerror}") from error
    except MaxDepthExceededError as error:
        where = f"{path}:{error.problem_mark.line + 1}"
        raise BenchError(f"{where}: values are nested deeper than the limit of {MAX_DEPTH}") from error
    except (YAMLError, ValueError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f"{path}:{mark.line + 1}" if mark else str(path)
        raise BenchError(f"{where}: not valid YAML: {getattr(error, 'problem', None) or error}") from error


def _entry(given: Any, path: Path, number: int) -> Acceptance:
    def refuse(cause: str) -> NoReturn:
        line = _load(path, "rt")["accepted"].lc.item(number)[0] + 1
        raise BenchError(f"{path}:{line}: {cause}")

    if not isinstance(given, dict):
        refuse("an entry needs `commit` or `run`, and `reason`")
    for key, value in given.items():
        if key not in (keys := to_json(Acceptance())):
            refuse(f"unknown key {key!r}{wording.suggestion(key, keys)}")
        items = value if key == "cases" and isinstance(value, list) else [value]
        if not all(isinstance(item, str) and item.strip() for item in items):
            refuse(f"`{key}` must be {'a list of ids' if key == 'cases' else 'text, and not empty'}")
    if ("commit" in given) == ("run" in given):
        refuse("an entry needs either `commit` or `run`")
    if "reason" not in given:
        refuse("an entry needs a `reason`")
    if (metric := given.get("metric")) not in (None, *metrics.names()):
        refuse(f"unknown metric {metric!r}{wording.suggestion(metric, metrics.names())}")
    try:
        up_to = float(given["up_to"]) if "up_to" in given else None
    except ValueError:
        up_to = 0.0
    if up_to is not None and not up_to >= 1:
        refuse(f"`up_to` is a factor of at least 1, such as 1.25, not {given['up_to']!r}")
    cases = [given["cases"]] if isinstance(given.get("cases"), str) else given.get("cases")
    return from_json(Acceptance, given | {"up_to": up_to, "cases": cases})
