"""The history as script files for the browser, since a page opened from disk may load scripts but not fetch.

A page loads the catalogue and one or two of the other files, however long the history is. Numbers go as
little-endian arrays in base64, which cost a tenth of what JSON would to write and to read.
"""

import json
from base64 import b64encode
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bench import metrics, wording
from bench.grouping import group_by
from bench.history.analysis import HistoryAnalysis
from bench.history.changes import STATES_BY_URGENCY, Change, SeriesAnalysis
from bench.history.timeline import STATES, CaseSeries, Timeline
from bench.metrics import EVIDENCE_METRICS, INSTRUCTIONS, TIME, Metric
from bench.report.site.commands import Commands
from bench.report.site.history.overview import by_case, kind_of, machine_name
from bench.report.site.history.results_by_run import (
    COUNT_FIELDS,
    FIELDS,
    NOISE_FIELDS,
    NOISE_RULE,
    results_by_run,
    unknown_noise,
)
from bench.report.site.history.search_index import SPELLINGS, searched_fields
from bench.report.site.history.trends import heights, lines_of, logs_of
from bench.report.site.links import CommitLinks, page_name
from bench.serialisation import Json, to_json
from bench.stats.unpaired import speed_of

POINTS_PER_FILE = 40_000  # about 1 MB of history, which loads at once
SPARKLINE_POINTS = 48  # a sparkline in the list is about twice as many pixels wide

_REFERENCES = {"builtin": "float64", "suite": "the suite's reference", "self": "itself in float64"}
_WITH_UNIT = {INSTRUCTIONS: replace(INSTRUCTIONS, qualifier=" instructions")}  # a count stands among times


class BrowserData:
    def __init__(
        self,
        timeline: Timeline,
        histories: Sequence[HistoryAnalysis],
        commits: CommitLinks,
        commands: Commands,
    ) -> None:
        self._timeline, self._threshold, self._commits = timeline, histories[0].threshold, commits
        self._analyses = [analysis for history in histories for analysis in history.analyses]
        self._commands = commands
        self._events = [event for history in histories for event in history.events]
        self._event_ids = {id(change): event.id for event in self._events for change in event.changes}
        used = dict.fromkeys([TIME, *EVIDENCE_METRICS, *(each.series.metric for each in self._analyses)])
        self._metrics = {metric: number for number, metric in enumerate(used)}
        # A family is one row: a case on all its backends, modes and rivals.
        # It shares a file, so that a page can overlay its lines.
        families = group_by(range(len(self._analyses)), lambda number: _family(self._analyses[number].series))
        self._families = list(families.values())
        sizes = [sum(self._analyses[n].level.size + 100 for n in family) for family in self._families]
        self._family_files = _file_numbers(sizes)
        self._by_run = results_by_run(timeline.runs, [analysis.series for analysis in self._analyses])
        self._run_files = _file_numbers([len(each.arrays) for each in self._by_run])

    @property
    def names(self) -> list[str]:
        cases = [f"data/cases-{number}.js" for number in set(self._family_files)]
        return ["data/catalog.js", *cases, *(f"data/runs-{number}.js" for number in set(self._run_files))]

    def case_files(self) -> Iterator[tuple[str, str]]:
        yield _script("catalog", self._catalog())
        by_file: dict[int, list[int]] = defaultdict(list)
        for family, file in zip(self._families, self._family_files, strict=True):
            by_file[file] += family
        for file, numbers in by_file.items():
            yield _script(f"cases-{file}", {n: self._detailed(self._analyses[n]) for n in numbers})

    def _catalog(self) -> Json:
        listed: list[Json] = [{}] * len(self._analyses)
        for family, (numbers, file) in enumerate(zip(self._families, self._family_files, strict=True)):
            for number in numbers:
                listed[number] = {**self._listed(self._analyses[number]), "family": family, "file": file}
        runs = [
            {
                **{name: getattr(manifest, name) for name in ("id", "label", "series", "kind", "commit")},
                "date": f"{run.date:%Y-%m-%d %H:%M:%S}",
                "link": self._commits.of(manifest),
                "torch": manifest.build.torch,
                "build": manifest.build.key,
                "env": " ".join(f"{name}={value}" for name, value in manifest.build.env.items()),
                "cpu": manifest.machine.cpu,
                "machine": manifest.machine.key,
                "page": None if run.pruned else page_name(manifest.id),
                "file": file,
                "speed": (speed := speed_of(manifest)) and speed._asdict(),
                "partner": results.partner,
                "shared": results.shared,
            }
            for run, results, file in zip(self._timeline.runs, self._by_run, self._run_files, strict=True)
            for manifest in [run.manifest]
        ]
        events = [
            {
                **{name: getattr(event, name) for name in ("id", "state", "worse")},
                "summary": "; ".join(group.summary for group in event.groups),
                "run": min(change.run for change in event.changes),
                "cases": len(by_case(event.changes)),
            }
            for event in self._events
        ]
        declared: Json = {"metrics": [to_json(_WITH_UNIT.get(each, each)) for each in self._metrics]}
        declared |= {"time": self._metrics[TIME], "instructions": self._metrics[INSTRUCTIONS]}
        on_each = {analysis.series.machine: analysis.series for analysis in self._analyses}
        declared |= {"machines": {key: machine_name(self._timeline, one) for key, one in on_each.items()}}
        declared |= {"states": STATES, "spellings": SPELLINGS, "threshold": self._threshold}
        declared |= {"noiseRule": NOISE_RULE, "diffOptions": self._commands.diff_options}
        return {**declared, "runs": runs, "events": events, "cases": listed}

    def _listed(self, analysis: SeriesAnalysis) -> Json:
        """What the list of all cases shows of a series."""
        series, points, changes = analysis.series, analysis.series.points, analysis.changes
        first, *_ = lines = lines_of(analysis)
        values = first.values[np.isfinite(first.level)]
        sparkline = heights(logs_of(values), SPARKLINE_POINTS) if len(values) > 1 else np.zeros(0)
        latest = [(metric, float(own[-1])) for metric, own, _ in lines if np.isfinite(own[-1])]
        return {
            **searched_fields(series.latest),
            "title": series.title,
            "series": series.history,
            "machine": series.machine,
            "base": series.base,
            **({"environment": series.environment} if series.environment else {}),
            "metric": self._metrics[first.metric],
            "status": STATES[points["state"][-1]],
            "value": float(f"{latest[0][1]:.6g}") if latest else None,
            "latest": [_WITH_UNIT.get(metric, metric).format(value) for metric, value in latest],
            "noise": analysis.noise and round(analysis.noise, 4) if first.metric == series.metric else None,
            "sparkline": _packed(255 * sparkline, "u1"),
            "changes": [self._change(change) for change in sorted(changes, key=_urgency)],
        }

    def _detailed(self, analysis: SeriesAnalysis) -> Json:
        """What a case's own page adds."""
        series, points, row = analysis.series, analysis.series.points, analysis.series.latest
        failed = np.flatnonzero(points["reason"])
        # Each reason is written once, at the point where it begins.
        begins = failed[np.diff(points["reason"][failed], prepend=0) != 0].tolist()
        manifest = self._timeline.last_run_of(series).manifest
        first, *_ = lines = lines_of(analysis)
        values = {line.metric: line.values for line in lines} | {
            m: series.values_of(m) for m in EVIDENCE_METRICS
        }
        return {
            **{name: row[name] for name in ("kernels", "notes", "expect_reason")},
            "facts": [fact for fact in _facts(series, first.metric) if fact[1]],
            "samples": [_packed(samples, "<f4") for samples in row["samples_ns"] or ()],
            "runIndices": _packed(points["run"], "<u4"),
            "states": _packed(points["state"], "u1"),
            "values": {
                self._metrics[m]: _packed(v, "<f4") for m, v in values.items() if np.isfinite(v).any()
            },
            "level": _packed(first.level, "<f4"),
            "reasons": [[at, self._timeline.reasons[points["reason"][at]]] for at in begins],
            "twoModes": analysis.two_modes,
            "changes": [self._change(change) | self._change_details(change) for change in analysis.changes],
            "rerun": self._commands.rerun(manifest, row),
            "repro": self._commands.repro(manifest, row),
        }

    def _change(self, change: Change) -> Json:
        plain = "direction", "symbol", "worse", "state", "creep", "run", "reason"
        return {
            **{name: getattr(change, name) for name in plain},
            "kind": kind_of(change),
            "event": self._event_ids[id(change)],
            "metric": self._metrics.get(change.metric),
            "size": "" if change.ratio is None else wording.percent_change(change.ratio),
            "factor": round(change.factor, 4),
        }

    def _change_details(self, change: Change) -> Json:
        runs = self._timeline.runs
        return {
            "previous": change.previous,
            "link": self._commits.between(runs[change.previous].manifest, runs[change.run].manifest),
            "interval": change.interval_text,
            "levels": " → ".join(change.levels_text),
        }

    def run_files(self, noises: Iterable[NDArray[np.void] | None]) -> Iterator[tuple[str, str]]:
        """`noises` has `noise_of` each run of the timeline."""
        files: dict[int, Json] = defaultdict(dict)
        for run, (own, noise, file) in enumerate(zip(self._by_run, noises, self._run_files, strict=True)):
            noise = unknown_noise(len(own.arrays)) if noise is None else noise
            counts = COUNT_FIELDS if np.isfinite(own.arrays["count"]).any() else {}
            files[file][str(run)] = {
                name: _packed(arrays[name], kind)
                for arrays, fields in ((own.arrays, FIELDS | counts), (noise, NOISE_FIELDS))
                for name, kind in fields.items()
            }
        return (_script(f"runs-{file}", runs) for file, runs in files.items())


def _facts(series: CaseSeries, shown: Metric) -> Iterator[list[str | None]]:
    """A title, a value and any remarks, for each fact of the latest result that is not the `shown` one."""
    row = series.latest

    def text(template: str, column: str, spec: str) -> str | None:
        return None if row[column] is None else template.format(wording.number_text(row[column], spec))

    for metric in EVIDENCE_METRICS:
        if metric != shown and row[metric.column] is not None:
            yield [metric.title, metric.format(row[metric.column])]
    yield ["Counted by", row["count_source"]]
    reference, tolerance = _REFERENCES.get(row["reference"]), row["tolerance"]
    yield ["Checked", reference and f"against {reference}", tolerance and f"tolerance {tolerance}"]
    errors = text("largest error {}", "max_error", ".2g"), text("{} ULPs", "max_ulps", ".2g")
    yield ["Accuracy", text("SQNR {} dB", "sqnr_db", ".1f"), *errors]
    yield ["Prepared in", row["prepare_ns"] and wording.duration(row["prepare_ns"])]


def _family(series: CaseSeries) -> object:
    names = "suite", "name", "op", "params", "dtype", "pass", "threads", "cold"
    place = series.history, series.machine, series.base, series.environment
    return *place, series.metric, *map(series.latest.get, names)


def _urgency(change: Change) -> tuple[bool, int, int, int]:
    """A sort key that puts first the change that a reader most needs to see."""
    harmless = change.state in ("ended", "closed") or not change.worse
    return (
        harmless,
        STATES_BY_URGENCY.index(change.state),
        metrics.names().index(change.metric.name),
        -change.run,
    )


def _file_numbers(sizes: Sequence[int]) -> list[int]:
    return [int(start) // POINTS_PER_FILE for start in np.cumsum(sizes) - sizes]


def _packed(values: ArrayLike, kind: str) -> str:
    with np.errstate(over="ignore"):
        return b64encode(np.asarray(values).astype(kind).tobytes()).decode()


def _script(name: str, content: Any) -> tuple[str, str]:
    return f"data/{name}.js", f'bench.data["{name}"] = {json.dumps(content, separators=(",", ":"))};\n'
