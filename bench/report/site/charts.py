"""The charts of a run, as plotly figures: sweeps, thread scaling and the roofline.

Figures are plain JSON, since plotly's classes spend milliseconds validating each. A colour is the name of
a CSS variable, which charts.js resolves, so that one figure serves the light and the dark theme.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from html import escape
from itertools import count, cycle
from math import ceil, floor, log10
from typing import NamedTuple

from bench import wording
from bench.catalog.backends import BACKENDS
from bench.grouping import group_by
from bench.records import Case, Peaks, Result
from bench.report.views.density import DensitySweep, percent
from bench.report.views.ranks import Standing
from bench.report.views.results import limit_text, unusual_axes
from bench.report.views.roofline import SuiteRoofline
from bench.report.views.sweeps import Crossing, Line, Sweep, ThreadScaling, crossings
from bench.serialisation import Json

# One for each --series-N in report.css, so that no line is known by its colour alone.
SYMBOLS = "circle", "diamond", "triangle-up", "x", "triangle-down", "star", "cross", "hourglass"
MAX_POINTS = 1000  # on a roofline: those that take the most time
MAX_TICKS = 7  # on an axis: more labels than this collide in a narrow window
MARGIN_DECADES = 0.1  # around the data, so that no marker is cut by the frame
LABEL_STEP_PX = 17  # a line of text: each backend's crossover labels get their own
FRAME: Json = {
    "showlegend": True,
    "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom", "tracegroupgap": 0},
    "margin": {"l": 8, "r": 12, "t": 8, "b": 8},
    "font": {"color": "--muted", "size": 12, "family": "system-ui, sans-serif"},
    "paper_bgcolor": "--card",
    "plot_bgcolor": "--card",
}
_DASHES = "dot", "dash", "dashdot", "longdash"

Styles = Mapping[str, tuple[str, str]]  # each contender's colour and symbol


class Mark(NamedTuple):
    value: float
    low: float
    high: float
    text: str


Marks = Mapping[str, Mapping[float, Mark]]  # by contender, and then by size


def styles_of(results: Iterable[Result]) -> Styles:
    """For all of a run's charts. A built-in backend has one style in every run, and rivals take the rest."""
    names = dict.fromkeys(r.case.contender for r in results if r.checked_ns)
    numbers = {name: number for number, name in enumerate(BACKENDS, -1) if name in names}
    free = (number for number in count() if number not in numbers.values())
    numbers |= {name: next(free) for name in names if name not in numbers}
    kinds = len(SYMBOLS)
    styles = {
        name: (f"--series-{n % kinds}", SYMBOLS[(n + n // kinds) % kinds]) for name, n in numbers.items()
    }
    return styles | {Case.backend: ("--text", "square")}


def sweep_figures(sweep: Sweep, styles: Styles) -> dict[str, Json]:
    """By what they show."""
    figures = {"Time": _time_figure(sweep, styles)}
    computes = any(result.flops for result in sweep.results)
    if any((rates := _marks(sweep.lines, lambda each: _rate(each.result, computes))).values()):
        y_axis = _axis("GFLOP/s" if computes else "GB/s", rangemode="tozero")
        figures["Rate"] = _sweep_figure(sweep, rates, y_axis, styles)
    if baseline := sweep.baseline:
        speedups = _marks({baseline: sweep.lines[baseline], **sweep.speedups}, _speedup)
        y_axis = _log_axis("speed-up", _extent(speedups), "{:g}×".format)
        figures["Speed-up"] = _sweep_figure(sweep, speedups, y_axis, styles)
        _ring_crossings(figures["Speed-up"], sweep, styles, lambda _: 1.0)
    return figures


def density_figure(sweep: DensitySweep, styles: Styles) -> Json:
    figure = _time_figure(sweep, styles)
    figure["layout"]["xaxis"] = _log_axis("density", sweep.sizes, percent)
    _ring_crossings(figure, sweep, styles, lambda crossing: crossing.time_ns)
    return figure


def scaling_figure(scaling: ThreadScaling, styles: Styles) -> Json:
    threads = list(scaling.threads)
    perfect = [each / threads[0] for each in threads]
    ideal = {"mode": "lines", "name": "perfect", "x": threads, "y": perfect, "hoverinfo": "skip"}
    traces = [ideal | {"line": {"color": "--bar", "dash": "dot", "width": 1.5}}]
    for name, means in scaling.means.items():
        hover = [f" at {n}: {typeset(wording.factor(mean))}" for n, mean in zip(threads, means, strict=True)]
        traces.append(_line(name, threads, means, hover, styles, name == Case.backend))
    layout = {
        "xaxis": _axis("threads", tickvals=threads, zeroline=False),
        "yaxis": _axis("speed-up", ticksuffix="×", zeroline=False),
    }
    return {"data": traces, "layout": FRAME | layout}


def roofline_figure(suite: SuiteRoofline, peaks: Peaks, styles: Styles) -> Json | None:
    """The cases in the list of time to win stand out, with their numbers. None if no case has both costs."""
    listed = {win.result.case.id: number for number, win in enumerate(suite.most_to_win, 1)}
    results = [result for result in suite.results if result.flops and result.bytes]
    results.sort(key=lambda r: (listed.get(r.case.id, MAX_POINTS), -(r.time_ns or 0)))
    if not (results := results[:MAX_POINTS]):
        return None
    used = (dtype for dtype in peaks.gflops if any(r.case.dtype == dtype for r in results))
    ceilings = group_by(used, peaks.gflops.__getitem__) or {max(peaks.gflops.values()): ["peak"]}
    top, bandwidths = max(ceilings), [level.gb_per_s for level in peaks.memory]
    intensities = [*map(_intensity, results), top / max(bandwidths) / 2, 2 * top / min(bandwidths)]
    left, right = min(intensities), max(intensities)
    roofs = [
        _roof(f"{level.name} {wording.rate(1, None, level.gb_per_s)}", dash)
        | {"x": [left / 2, top / level.gb_per_s], "y": [left / 2 * level.gb_per_s, top]}
        for level, dash in zip(peaks.memory, cycle(_DASHES))
    ]
    roofs += [
        _roof(f"{', '.join(dtypes)} {wording.rate(1, gflops, None)}", "solid")
        | {"x": [gflops / max(bandwidths), 2 * right], "y": [gflops, gflops]}
        for gflops, dtypes in ceilings.items()
    ]
    by_name = group_by(results, lambda result: result.case.contender)
    points = [_points(name, by_name[name], styles, listed) for name in styles if name in by_name]
    labels = [_number(listed[r.case.id], r) for r in results if r.case.id in listed]
    layout = {
        "xaxis": _log_axis("FLOP per byte", [left, right], "{:g}".format),
        "yaxis": _log_axis("GFLOP/s", [*map(_gflops, results), 1.5 * top], "{:g}".format),
    }
    return {
        "data": [*points, *roofs],
        "layout": FRAME | layout | {"hovermode": "closest", "annotations": labels},
    }


def typeset(figures: str) -> str:
    """Figures as a page writes them. It is not for users' text."""
    return figures.replace("x", "×").replace("-", "−")


def _marks(lines: Mapping[str, Line], mark_of: Callable[[Standing], Mark | None]) -> Marks:
    return {
        name: {at: mark for at, s in line.items() if (mark := mark_of(s))} for name, line in lines.items()
    }


def _time(result: Result) -> Mark:
    time = result.time_ns or 0.0
    return Mark(time, time, time * (1 + (result.spread or 0)), wording.duration(time))


def _rate(result: Result, computes: bool) -> Mark | None:
    if not (work := result.flops if computes else result.bytes):
        return None
    time, _, median, _ = _time(result)
    return Mark(work / time, work / median, work / time, wording.rate(time, result.flops, result.bytes))


def _speedup(of: Standing) -> Mark:
    interval = f" ({of.interval_text(' to ')})" if of.interval else ""
    text = typeset(of.speedup_text) + interval if of.speedup else "the baseline"
    return Mark(of.ratio, *(of.interval or (of.ratio, of.ratio)), text)


def _extent(lines: Marks) -> list[float]:
    return [end for line in lines.values() for mark in line.values() for end in (mark.low, mark.high)]


def _time_figure(sweep: Sweep, styles: Styles) -> Json:
    times = _marks(sweep.lines, lambda each: _time(each.result))
    return _sweep_figure(sweep, times, _log_axis("time per call", _extent(times), _round_duration), styles)


def _sweep_figure(sweep: Sweep, lines: Marks, y_axis: Json, styles: Styles) -> Json:
    sizes, key, traces = sweep.sizes, escape(sweep.key), []
    for name, line in lines.items():
        hover = [f" at {key} = {size}: {mark.text}" for size, mark in line.items()]
        bars = {
            "array": [mark.high - mark.value for mark in line.values()],
            "arrayminus": [mark.value - mark.low for mark in line.values()],
        }
        values = [mark.value for mark in line.values()]
        traces.append(trace := _line(name, [*line], values, hover, styles, name == sweep.baseline))
        if any(map(any, bars.values())):
            trace["error_y"] = {"type": "data", **bars, "color": styles[name][0], "thickness": 1, "width": 3}
    x_axis = _log_axis(key, sizes, str) if sizes[0] > 0 else _axis(key, zeroline=False)
    ticks = sizes[:: -(-len(sizes) // MAX_TICKS)]
    x_axis |= {"tickvals": ticks, "ticktext": list(map(str, ticks))}
    return {"data": traces, "layout": FRAME | {"xaxis": x_axis, "yaxis": y_axis}}


def _ring_crossings(figure: Json, sweep: Sweep, styles: Styles, height: Callable[[Crossing], float]) -> None:
    """Each ring has a line down to its label. Labels climb from left to right, so that none hides another."""
    layout, crossed = figure["layout"], {name: crossings(line) for name, line in sweep.speedups.items()}
    layout |= {"shapes": [], "annotations": []}
    for level, name in enumerate(sorted(filter(crossed.get, crossed), key=crossed.__getitem__)):
        colour, sizes, heights = (
            styles[name][0],
            [c.size for c in crossed[name]],
            [*map(height, crossed[name])],
        )
        texts = [escape(sweep.crossing_text(size)) for size in sizes]
        ring = {"symbol": "circle-open", "size": 15, "color": colour, "line": {"width": 2}}
        hover = [f" crosses over at {text}" for text in texts]
        figure["data"].append(
            _scatter(name, sizes, heights, hover, mode="markers", marker=ring, showlegend=False)
        )
        for size, y, text in zip(sizes, heights, texts, strict=True):
            ends = {"x0": size, "x1": size, "y0": 10 ** layout["yaxis"]["range"][0], "y1": y}
            layout["shapes"].append(
                {"type": "line", **ends, "line": {"color": colour, "width": 1, "dash": "dot"}}
            )
            # plotly places annotations, unlike shapes, by the exponent.
            place = {"x": log10(size) if sweep.sizes[0] > 0 else size, "y": 0, "yref": "paper"}
            place |= {"yanchor": "bottom", "yshift": 2 + level * LABEL_STEP_PX, "showarrow": False}
            layout["annotations"].append(_label(text, colour) | place)


def _label(text: str, colour: str) -> Json:
    return {"text": f"<b>{text}</b>", "bgcolor": "--card", "borderpad": 0, "font": {"color": colour}}


def _roof(name: str, dash: str) -> Json:
    line = {"color": "--muted", "dash": dash, "width": 1.5}
    return {"mode": "lines", "line": line, "name": name, "hovertext": name, "hoverinfo": "text"}


def _points(name: str, results: Sequence[Result], styles: Styles, listed: Mapping[str, int]) -> Json:
    titles = (" ".join([r.case.name, r.case.label, *unusual_axes(r.case)]) for r in results)
    hover = [
        f": {escape(title, quote=False)}<br>of its limit: {limit_text(result.evidence)}"
        for title, result in zip(titles, results, strict=True)
    ]
    marker: Json = dict(zip(("color", "symbol"), styles[name], strict=True))
    marker["size"] = [11 if result.case.id in listed else 6 for result in results]
    marker["line"] = {"color": "--card", "width": 0.5}
    x, y = list(map(_intensity, results)), list(map(_gflops, results))
    return _scatter(name, x, y, hover, mode="markers", marker=marker)


def _number(number: int, result: Result) -> Json:
    """Neighbours in the list are often neighbours on the chart, so each label points from another side."""
    x, y = ((-1, -1), (1, 1), (1, -1), (-1, 1))[number % 4]
    length = LABEL_STEP_PX * (1 + number // 4 / 2)
    place = {"x": log10(_intensity(result)), "y": log10(_gflops(result)), "ax": x * length, "ay": y * length}
    return _label(str(number), "--text") | place | {"arrowhead": 0, "arrowwidth": 1, "arrowcolor": "--muted"}


def _intensity(result: Result) -> float:
    return (result.flops or 0) / (result.bytes or 1)


def _gflops(result: Result) -> float:
    return (result.flops or 0) / (result.time_ns or 1)


def _scatter(
    name: str, x: Sequence[float], y: Sequence[float], hover: Sequence[str], **style: object
) -> Json:
    name = escape(name, quote=False)  # plotly reads tags and entities in its labels
    texts = {"name": name, "legendgroup": name, "hovertext": [name + ending for ending in hover]}
    return {"type": "scatter", "hoverinfo": "text", "x": x, "y": y, **texts, **style}


def _line(
    name: str, x: Sequence[float], y: Sequence[float], hover: Sequence[str], styles: Styles, is_baseline: bool
) -> Json:
    colour, symbol = styles[name]
    line = {"color": colour, "width": 2, "dash": "dash" if is_baseline else "solid"}
    marker = {"symbol": symbol, "size": 5 if is_baseline else 8}
    return _scatter(name, x, y, hover, mode="lines+markers", line=line, marker=marker)


def _log_axis(title: str, values: Sequence[float], text: Callable[[float], str]) -> Json:
    low, high = log10(min(values)) - MARGIN_DECADES, log10(max(values)) + MARGIN_DECADES
    for steps in (range(1, 10), (1, 2, 5), (1, 3), (1,)):
        ticks = [step * 10.0**power for power in range(floor(low), ceil(high)) for step in steps]
        ticks = [tick for tick in ticks if low <= log10(tick) <= high]
        if len(ticks) <= MAX_TICKS:
            break
    return _axis(title, type="log", range=[low, high], tickvals=ticks, ticktext=list(map(text, ticks)))


def _axis(title: str, **more: object) -> Json:
    # With a fixed range, a finger on a chart scrolls the page.
    usual = {"gridcolor": "--line", "automargin": True, "fixedrange": True}
    return {"title": {"text": title, "standoff": 8}, **usual, **more}


def _round_duration(ns: float) -> str:
    number, unit = wording.duration(ns).split()
    return f"{float(number):g} {unit}"
