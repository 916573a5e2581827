"""A model's time by module, as a plotly treemap."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from html import escape
from typing import NamedTuple

from bench import wording
from bench.catalog.ops.model import ROOT
from bench.report.site.charts import FRAME, SYMBOLS
from bench.report.views.models import Layer
from bench.serialisation import Json

PATH_BAR_PX = 22  # the bar above an opened module, which leads back to each that holds it

ModulePath = tuple[str, ...]  # the parts of an FQN; an op that shares its module with others is one part more


class Treemap(NamedTuple):
    figure: Json
    key: list[tuple[str, str, float]]  # each op, its colour and its share of the time


def time_by_fqn(layers: Sequence[Layer]) -> dict[ModulePath, dict[str, float]]:
    """Each module's own time on the baseline, by op. A layer's count is shared equally among its FQNs."""
    own: dict[ModulePath, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for layer in layers:
        case = layer.case
        op = (case.code.call or case.op).replace(":", ".").rpartition(".")[2]
        fqns = case.fqns or [case.name]
        for fqn in fqns:
            own[() if fqn == ROOT else tuple(fqn.split("."))][op] += layer.total_ns / len(fqns)
    return own


def treemap(name: str, layers: Sequence[Layer]) -> Treemap:
    own = time_by_fqn(layers)
    containers = {(), *(node[:depth] for node in own for depth in range(len(node)))}
    leaves: dict[ModulePath, tuple[str, float]] = {}
    for node, ops in own.items():
        alone = len(ops) == 1 and node not in containers
        leaves |= {node if alone else (*node, f"{op}()"): (op, time) for op, time in ops.items()}
    totals: dict[ModulePath, float] = defaultdict(float)
    by_op: Counter[str] = Counter()
    for node, (op, time) in leaves.items():
        by_op[op] += round(time)
        for depth in range(len(node) + 1):
            totals[node[:depth]] += time
    colours = {op: f"--series-{n}" for n, (op, _) in enumerate(by_op.most_common(len(SYMBOLS)))}
    ids = {node: str(number) for number, node in enumerate(totals)}
    shares = {
        node: f"{wording.duration(time)}, {wording.share(time / totals[()])}" for node, time in totals.items()
    }
    kinds = {node: f"{escape(leaves[node][0], False)}<br>" if node in leaves else "" for node in totals}
    trace = {
        "type": "treemap",
        "ids": list(ids.values()),
        "parents": [ids[node[:-1]] if node else "" for node in totals],
        "labels": [escape(node[-1] if node else name, False) for node in totals],
        "values": [leaves[node][1] if node in leaves else 0 for node in totals],
        "text": [kinds[node] + shares[node] for node in totals],
        "hovertext": [f"{escape('.'.join(n) or name, False)}<br>{kinds[n]}{shares[n]}" for n in totals],
        "hoverinfo": "text",
        "textinfo": "label+text",
        "marker": {
            "colors": [colours.get(leaves[n][0], "--muted") if n in leaves else "--band" for n in totals],
            "line": {"color": "--card", "width": 1},
            "pad": {"t": 20, "l": 3, "r": 3, "b": 3},
        },
        "textfont": {"color": ["--card" if node in leaves else "--text" for node in totals]},
        "pathbar": {"thickness": PATH_BAR_PX, "textfont": {"color": "--text"}},
    }
    key = [(op, colour, by_op[op] / totals[()]) for op, colour in colours.items()]
    if rest := sum(time for op, time in by_op.items() if op not in colours):
        key.append(("other ops", "--muted", rest / totals[()]))
    margin = {"l": 0, "r": 0, "t": PATH_BAR_PX + 4, "b": 0}
    return Treemap({"data": [trace], "layout": FRAME | {"margin": margin}}, key)
