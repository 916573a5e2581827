"""The grid of `tune`, in a suite or in `bench.time`: its limits and its configurations."""

import itertools
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from bench.catalog.ops.custom import refuse_ambiguous
from bench.catalog.parsers import Invalid
from bench.catalog.tensor_specs import is_spec
from bench.records import config_text
from bench.serialisation import Json, nested

MAX_CONFIGURATIONS = 1000  # of one call, each of which is checked: a few minutes for each shape
PANEL_SIZE = 12  # configurations that vote on the right answer: enough to try each value of most keys


def check_keywords(keywords: Mapping[str, Any]) -> None:
    refuse_ambiguous(keywords)
    for path, value in nested(keywords):
        if path and is_spec(value):
            raise Invalid("rivals get the same tensors, so put this one in the benchmark's `kwargs`", *path)


def check_grid(grid: Mapping[str, Sequence[Any]]) -> None:
    if (count := math.prod(map(len, grid.values()))) > MAX_CONFIGURATIONS:
        shown = f"{count:,}" if count < 10**12 else "too many"
        raise Invalid(f"there are {shown} configurations to tune, and the limit is {MAX_CONFIGURATIONS:,}")
    check_keywords(grid)
    for name, values in grid.items():
        for text, times in Counter(config_text({name: value}) for value in values).items():
            if times > 1:
                raise Invalid(f"{text} is to be tried twice", name)


def configurations(grid: Mapping[str, Sequence[Any]]) -> list[Json]:
    """The last key varies fastest. An empty grid has one, which is empty."""
    return [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]


def panel_of(configs: Sequence[Json]) -> list[Json]:
    """Some of them, the first among them, which use the values of each key about equally often."""
    left = {frozenset(config_text({key: each[key]}) for key in each): each for each in configs}
    panel, uses = list[Json](), Counter[str]()
    while left and len(panel) < PANEL_SIZE:
        uses.update(settings := min(left, key=lambda settings: sum(map(uses.__getitem__, settings))))
        panel.append(left.pop(settings))
    return panel
