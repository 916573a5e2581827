"""Decides which of the runs that lie far from their level are spikes, and which are brief levels."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from math import log
from statistics import median
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bench.history.detect.canaries import SENSITIVITY, Canaries, runs_before
from bench.history.detect.levels import ChangePoint, Levels
from bench.history.detect.noise import FAR_SIGMAS, MIN_LEVEL_RUNS, FloatArray

# What one run must rise by, beyond what the canaries explain, to open a regression by itself.
RISE_WITHOUT_CANARIES = log(1.8)  # a shared machine's slow speed has cost a small kernel 74%
RISE_IN_YOUNG_SERIES = log(1.5)
RISE_IN_CALM_SERIES = log(1.3)
REMEMBERED_RUNS = 60  # in which earlier spikes can keep a rise from opening at once


class _Piece(NamedTuple):
    """Far runs in a row that agree with each other."""

    start: int
    end: int
    value: float


@dataclass
class FarRuns:
    """The runs that the lasting levels leave unexplained."""

    values: FloatArray
    lasting: Levels
    threshold: float
    canaries: Canaries | None
    may_open: NDArray[np.bool_]  # the runs that may open a regression by themselves

    def levels(self) -> tuple[Levels, set[int]]:
        """With the brief ones, and the first run of each of the newest that may yet prove to be a spike."""
        fitted, count, doubtful = self.lasting.level, len(self.values), set()
        level, places = fitted.copy(), {place.at: place for place in self.lasting.places}
        for (start, end), pieces in self._stretches.items():
            old, new = fitted[max(start - 1, 0)], fitted[min(end, count - 1)]
            for piece in pieces:
                first, last, value = piece
                if end == count:
                    doubtful |= {first} if self._is_like_a_spike(piece, value - old) else set()
                elif self._is_level(piece, start, end):
                    pass
                elif not self.is_sudden(first, last, level[first - 1] if first else np.inf):
                    if first == start or level[first - 1] == fitted[first - 1]:
                        continue
                    value = level[first - 1]  # a spike on a brief level
                elif last - first == 1 and new >= old + self.threshold and not self.canaries:
                    value = min(value, new)  # a spike on the first run of a step
                level[first:last] = value
                places |= {at: ChangePoint(at, at, at) for at in (first, last) if 0 < at < count}
        return replace(self.lasting, level=level, places=sorted(places.values())), doubtful

    def is_sudden(self, start: int, end: int, before: float) -> bool:
        """Whether one of these runs rose far beyond the noise, the canaries and the earlier spikes."""
        rises = np.where(self.may_open[start:end], self.values[start:end] - before, 0)
        if rises.max() < RISE_IN_CALM_SERIES:
            return False
        spikes = sum(
            0 < start - at <= REMEMBERED_RUNS and size > rises.max() / 2 for at, _, size in self._spikes
        )
        least = RISE_IN_YOUNG_SERIES if spikes or start < 2 * MIN_LEVEL_RUNS else RISE_IN_CALM_SERIES
        moves = self.canaries.moves(runs_before(start))[start:end] if self.canaries else np.nan
        rises -= SENSITIVITY * np.fmax(moves, 0)
        is_large = rises >= np.where(np.isnan(moves), RISE_WITHOUT_CANARIES, least)
        is_clear = rises >= 2 * FAR_SIGMAS * self.lasting.noise.sigmas[start:end]
        # One earlier spike may have been a regression, but two are a habit.
        return spikes < 2 and bool((is_large & is_clear).any())

    def _is_level(self, piece: _Piece, start: int, end: int) -> bool:
        """`start` and `end` are those of its stretch. Noise only ever adds time, so low runs say more."""
        fitted, is_single = self.lasting.level, piece.end - piece.start == 1
        old, new = fitted[max(start - 1, 0)], fitted[end]
        if not start:
            return bool(piece.value < new and (end > 1 or self.is_sudden(end, end + 1, piece.value)))
        if self._is_like_a_spike(piece, piece.value - min(old, new)):
            return False
        if self._is_beside_a_step(start, end):
            return not (end - start == 1 and old < new < piece.value - self._limits[start])
        # A fix that did not last takes the series back, but no lower than it has been.
        is_back = piece.value > fitted[:start].min() - self._limits[piece.start]
        return bool(is_back and old - piece.value > (1 + is_single) * self._limits[piece.start])

    def _is_like_a_spike(self, piece: _Piece, height: float) -> bool:
        """Whether the series has another spike that is as long, and at least half as high."""
        others = (each for each in self._spikes if each.start != piece.start)
        return any(
            b - a >= piece.end - piece.start and size * height > height**2 / 2 for a, b, size in others
        )

    def _is_beside_a_step(self, start: int, end: int) -> bool:
        return bool(
            (np.abs(np.diff(self.lasting.level[max(start - 1, 0) : end + 1])) >= self.threshold).any()
        )

    @cached_property
    def _limits(self) -> FloatArray:
        return np.maximum(FAR_SIGMAS * self.lasting.noise.sigmas, self.threshold)

    @cached_property
    def _stretches(self) -> dict[tuple[int, int], list[_Piece]]:
        is_far = np.abs(self.values - self.lasting.level) > self._limits
        ends = np.flatnonzero(np.diff(is_far, prepend=False, append=False)).tolist()
        return {(a, b): list(self._pieces(a, b)) for a, b in zip(ends[::2], ends[1::2], strict=True)}

    @cached_property
    def _spikes(self) -> list[_Piece]:
        """The pieces that left a level and came back to it, each with its height."""
        return [
            piece._replace(value=piece.value - self.lasting.level[piece.start])
            for (start, end), pieces in self._stretches.items()
            if end < len(self.values) and not self._is_beside_a_step(start, end)
            for piece in pieces
        ]

    def _pieces(self, start: int, end: int) -> Iterator[_Piece]:
        """A piece lasts to the last run that agrees with its first. It may have spikes, but no lower run."""
        while start < end:
            offsets = (self.values[start:end] - self.values[start]) / self._limits[start]
            agreeing = start + np.flatnonzero((offsets <= 1) & (np.minimum.accumulate(offsets) >= -1))
            yield _Piece(start, int(agreeing[-1]) + 1, median(self.values[agreeing].tolist()))
            start = int(agreeing[-1]) + 1
