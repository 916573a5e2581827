"""A comparison's effect on a captured model: its layers' changes, weighted by their counts and times."""

import json
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from bench.records import Case, Result, Run
from bench.serialisation import Json
from bench.stats.geometric_means import combined_half_width


@dataclass(frozen=True)
class Effect:
    suite: str
    axes: Json  # and the point of the matrix, if the layers have one
    calls: int  # that were compared
    all_calls: int  # that the suite's layers in this run count
    base_ns: float  # the sum over those compared
    ratio: float
    ratio_low: float
    ratio_high: float
    layers: list[Json]  # the slower and faster ones, by what they add to the sum: `id`, `name`, `change_ns`


def effects_in(run: Run) -> list[Effect]:
    return effects_of(run.results, paired="unpaired" not in run.manifest.details)


def effects_of(results: Sequence[Result], paired: bool = True) -> list[Effect]:
    """One effect for each suite with counts, at each point of the axes."""
    counts: dict[str, dict[str, int]] = defaultdict(dict)
    compared: dict[tuple[str, str], list[Result]] = defaultdict(list)
    twice = warm_and_cold(result.case for result in results)
    for result in results:
        if (case := result.case).count and not case.is_whole_model:
            # Each point of a matrix, such as a batch size, is a model of its own.
            model = _key(case.suite, case.matrix, case.cold and case.suite in twice)
            counts[model][_layer_key(case)] = case.count
            if (verdict := result.verdict) and verdict.ratio and verdict.ratio_high and verdict.base_time_ns:
                compared[model, _key(case.axes)].append(result)
    return [_effect(layers, sum(counts[model].values()), paired) for (model, _), layers in compared.items()]


def _key(*parts: object) -> str:
    return json.dumps(parts, sort_keys=True)


def _layer_key(case: Case) -> str:
    return _key(case.name, case.op, case.code.call, case.params)


def warm_and_cold(cases: Iterable[Case]) -> set[str]:
    """The suites that time a layer both ways, and so are two models. In any other, the two kinds add up."""
    timed = {(case.suite, _layer_key(case), case.cold) for case in cases if case.count}
    return {suite for suite, layer, cold in timed if (suite, layer, not cold) in timed}


def _effect(results: Sequence[Result], all_calls: int, paired: bool) -> Effect:
    base_ns, heads_ns, errors_ns, layers = 0.0, [], [], []
    for result in results:
        case, verdict = result.case, result.verdict
        assert case.count and verdict and verdict.ratio and verdict.ratio_high and verdict.base_time_ns
        # Head's time is taken from the paired ratio, which is more precise than its own fastest block.
        base_ns += (before := case.count * verdict.base_time_ns)
        heads_ns.append(after := before * verdict.ratio)
        errors_ns.append(after * math.log(verdict.ratio_high / verdict.ratio))
        if verdict.verdict in ("slower", "faster"):
            layers.append({"id": case.id, "name": case.name, "change_ns": after - before})
    head_ns = sum(heads_ns)
    half_width = combined_half_width(errors_ns, head_ns, paired)
    first, ratio = results[0].case, head_ns / base_ns
    return Effect(
        suite=first.suite,
        axes={**first.matrix, **first.axes},
        calls=sum(result.case.count or 0 for result in results),
        all_calls=all_calls,
        base_ns=base_ns,
        ratio=ratio,
        ratio_low=ratio * math.exp(-half_width),
        ratio_high=ratio * math.exp(half_width),
        layers=sorted(layers, key=lambda layer: -abs(layer["change_ns"])),
    )
