"""The documents that `--json` prints for a run, a comparison and `bench explain`."""

from collections.abc import Sequence

from bench.records import Result, Run, count_statuses
from bench.report.views.models import Layer, ModelView
from bench.report.views.problem_scores import problem_scores
from bench.report.views.ranks import Standing
from bench.report.views.results import machine_slowdown
from bench.report.views.run import RunView
from bench.report.views.tuning import Tuning
from bench.serialisation import Json, to_json
from bench.stats.model_effect import effects_in


def run_json(run: Run) -> Json:
    facts = {"run": run.id, "finished": run.finished, "pending": run.pending, "models": []}
    return {**facts, "machine_slowdown": machine_slowdown(run), **results_json(run.results)}


def results_json(results: Sequence[Result]) -> Json:
    """It has `tuned`, `problems` and `models` only where the results have such cases."""
    view = RunView(results)
    extras = {
        "tuned": list(map(_tuning, view.tunings)),
        "problems": list(map(to_json, problem_scores(results))),
        "models": [_model(model) for model in view.models if model.layers],
    }
    return {"results": [result.public() for result in results], **{k: v for k, v in extras.items() if v}}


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


def profiles_json(results: Sequence[Result], differences: Sequence[str]) -> Json:
    unprofiled: Json = {"functions": [], "libraries": [], "cause": None}
    unprofiled |= dict.fromkeys(("base_call", "head_call", "not_sampled"))
    return {"differences": list(differences), "results": [unprofiled | r.public() for r in results]}


def _tuning(tuning: Tuning) -> Json:
    def entry(standing: Standing) -> Json:
        result = standing.result.public()
        figures = "time_ns", "speedup", "speedup_low", "speedup_high", "baseline_id"
        return {name: result[name] for name in ("id", "config", *figures)}

    case = tuning.case.public()
    return {
        **{name: case[name] for name in ("suite", "name", "params", "label", "call", *tuning.case.axes)},
        "rival": tuning.case.rival or None,
        "best": tuning.best and entry(tuning.best),
        "ties": list(map(entry, tuning.ties)),
        "counts": count_statuses(each.result for each in tuning.standings),
    }


def _model(model: ModelView) -> Json:
    sums = {name: getattr(model, name) for name in ("calls", "total_ns", "saving_ns", "net_saving_ns")}
    first = model.layers[0].case
    return {
        "suite": first.suite,
        "axes": first.matrix | first.axes,
        **sums,
        "layers": list(map(_layer, model.layers)),
    }


def _layer(layer: Layer) -> Json:
    sums = {
        name: getattr(layer, name) for name in ("calls", "total_ns", "fastest", "saving_ns", "net_saving_ns")
    }
    cost_ns = (layer.best.cost_ns or None) if layer.best else None
    calls = layer.best.calls if layer.best and cost_ns else None
    return {"id": layer.case.id, "name": layer.case.name, **sums, "cost_ns": cost_ns, "pays_after": calls}
