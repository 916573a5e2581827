"""How long a job has still to run, from the visits that it has made."""

from collections import defaultdict
from statistics import fmean
from typing import NamedTuple

from bench.runner.scheduler import Progress

# A later visit makes no reference and finds compiled code cached, so it takes such a share of a first.
LATER_VISIT_SHARES = 0.1, 0.9
MIN_SHARE_SEEN = 0.05  # of the first round's visits: the cost of fewer says too little of the others
TRUSTED_SHARE = 0.25  # of a round's time: the change in so much of it stands for the rest
NARROW = 1.25  # a range whose ends are within this factor is shown as one figure


class Estimate(NamedTuple):
    """In seconds. An end that is unknown is None."""

    least: float | None
    most: float | None

    def __str__(self) -> str:
        least, most = self
        if least is None or most is None:
            words, known = ("at most", most) if least is None else ("at least", least)
            return f"{words} {_rounded(known)} left" if known else ""
        if most <= NARROW * least or _rounded(least) == _rounded(most):
            return f"about {_rounded((least + most) / 2)} left"
        return f"{_rounded(least)} to {_rounded(most)} left"


class TimeLeft:
    def __init__(self) -> None:
        self._visit_s: defaultdict[int, dict[str, float]] = defaultdict(dict)  # by round, then by row
        self._first_s: dict[bool, list[float]] = {False: [], True: []}  # by whether the row compiles
        self._current: Progress | None = None
        self._began = self._visit_began = 0.0

    def update(self, progress: Progress, now: float) -> None:
        """`progress` is of a visit that begins now."""
        if last := self._current:
            self._visit_s[last.round][last.case.row] = spent = now - self._visit_began
            if not last.round:
                self._first_s[last.compiles].append(spent)
        else:
            self._began = now
        self._current, self._visit_began = progress, now

    def estimate(self, now: float) -> Estimate:
        progress = self._current
        if progress and progress.most_s is not None:
            return Estimate(None, max(0.0, progress.most_s - (now - self._visit_began)))
        if not (progress and progress.done):
            return Estimate(None, None)
        if progress.left_in_round is None:  # several machines, each in a round of its own
            left = (now - self._began) / progress.done * (progress.total - progress.done)
            return Estimate(left, left)
        later = max(0, progress.total - progress.done - progress.left_in_round)
        estimate = self._in_later_round if progress.round else self._in_first_round
        return estimate(progress, progress.left_in_round, later, now - self._visit_began)

    def _in_first_round(self, progress: Progress, left: int, later: int, spent_s: float) -> Estimate:
        if progress.done < MIN_SHARE_SEEN * (progress.done + left):
            return Estimate(None, None)
        counts = {True: progress.compiling_left, False: left - progress.compiling_left}

        def seconds(skipped: int, later_share: float) -> float:
            each = {kind: fmean(times[skipped:] or [0.0]) for kind, times in self._first_s.items()}
            whole_s = sum((counts[kind] + len(times)) * each[kind] for kind, times in self._first_s.items())
            rest_s = sum(counts[kind] * each[kind] for kind in each) - min(spent_s, each[progress.compiles])
            return rest_s + later * later_share * whole_s / (progress.done + left)

        # The first visit of each kind pays for imports, and for a compiler's own start.
        least, most = seconds(1, LATER_VISIT_SHARES[0]), seconds(0, LATER_VISIT_SHARES[1])
        if any(count and not self._first_s[kind] for kind, count in counts.items()):
            return Estimate(least, None)
        return Estimate(min(least, most) or None, max(least, most))

    def _in_later_round(self, progress: Progress, left: int, later: int, spent_s: float) -> Estimate:
        """Each row takes as long as it last did, times the change in the rows that this round has visited."""
        before, now = self._visit_s[progress.round - 1], self._visit_s[progress.round]
        if not before:
            return Estimate(None, None)
        ahead = [seconds for row, seconds in before.items() if row not in now] or [*before.values()]
        done_before_s = sum(before[row] for row in now if row in before)
        rest_s = left * fmean(ahead)
        change = sum(now[row] for row in now if row in before) / (done_before_s or 1)
        trust = min(1.0, done_before_s / (TRUSTED_SHARE * (done_before_s + rest_s) or 1))
        assumed = LATER_VISIT_SHARES if progress.round == 1 else (1.0, 1.0)
        shares = [trust * change + (1 - trust) * each for each in assumed]
        later_s = later * (done_before_s + rest_s) / (len(now) + left)
        least, most = (share * (rest_s + later_s) - min(spent_s, share * fmean(ahead)) for share in shares)
        return Estimate(least, most)


def _rounded(seconds: float) -> str:
    """No more precisely than it is known."""
    if seconds < 87.5:
        return f"{max(1, round(seconds) if seconds < 20 else 5 * round(seconds / 5))} s"
    return f"{max(2, round(seconds / 60))} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
