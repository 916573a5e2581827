"""Names the cause of a slowdown from the profiles of its two sides.

A cause holds no figure, so cases that share one have the same words.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from bench.profiles.differences import ProfiledSide
from bench.profiles.kinds_of_work import Kind, kind_of
from bench.profiles.samples import GENERATED, OPERATORS, Place
from bench.records import CAUSE_NOT_FOUND

ALL_SLOWER = "the same functions, all slower"
# Shares of the time that the head lost: what the named causes must explain together, and each by itself.
EXPLAINED, NAMED = 0.5, 0.25
# A function stands for the whole call if, of the base's time and the lost time, it has this share of one
# and EXPLAINED of the other.
ALONE = 0.75
SIGMAS = 4.0  # by which a share of the samples must grow; high, since many functions are tried
HINT_SIGMAS = 2.0  # with less, five times the samples would seldom reach SIGMAS
UNSAMPLED_EVIDENCE = 100  # samples that the operators' times count as
NEW = 0.1  # a function is new if the other side spent less than this share of its time there
ALIKE = 0.1  # of the time, which may have moved to other functions in profiles that are alike
MAX_NAMES = 2
COSTLIER_CALL = 3  # times as long as the base's, that an extra operator call may take outside its kernel

_OVERHEAD: tuple[Kind, ...] = "python", "dispatch", "allocating", "runtime"
_TIME_IN: dict[Kind, str] = {
    "copying": "copies",
    "python": "Python",
    "dispatch": "dispatch",
    "allocating": "the allocator",
    "waiting": "OpenMP, waiting for threads",
    "system": "the operating system",
}


class _Cause(NamedTuple):
    words: str
    lost_ns: float


class Finding(NamedTuple):
    words: str
    is_final: bool = True  # if not, more samples might show more


def cause_of(base: ProfiledSide, head: ProfiledSide) -> Finding:
    """For sides of which the head was slower while they were profiled."""
    if bool(base.recording.samples) != bool(head.recording.samples):
        return Finding(f"{CAUSE_NOT_FOUND}: only one side could be sampled")
    change = _Change(base, head)
    if change.lost_ns < EXPLAINED * (head.time_ns - base.time_ns):  # time spent asleep is in no sample
        return Finding(f"{CAUSE_NOT_FOUND}: the head waits longer, and does little more work", is_final=False)
    if named := change.named_causes():
        return Finding(named)
    words = change.in_the_same_functions()
    return Finding(words, words != CAUSE_NOT_FOUND and not _Change(base, head, HINT_SIGMAS).named_causes())


class _Change:
    def __init__(self, base: ProfiledSide, head: ProfiledSide, sigmas: float = SIGMAS) -> None:
        self.base, self.head, self._sigmas = base, head, sigmas
        self._totals = [sum(side.times.values()) or 1 for side in (base, head)]
        self._samples = [
            samples.cpu_ns / samples.period_ns if (samples := side.recording.samples) else UNSAMPLED_EVIDENCE
            for side in (base, head)
        ]
        self._places = sorted({*base.times, *head.times})
        self._left = set(self._places)
        self.lost_ns = self._growth(self._places)

    def named_causes(self) -> str:
        """Empty unless a few causes explain most of the lost time."""
        found = sorted(self._causes(), key=lambda cause: -cause.lost_ns)
        named = [cause for cause in found[:MAX_NAMES] if cause.lost_ns >= NAMED * self.lost_ns]
        is_explained = sum(cause.lost_ns for cause in named) >= EXPLAINED * self.lost_ns
        return "; ".join(sorted(cause.words for cause in named)) if is_explained else ""

    def _causes(self) -> Iterator[_Cause]:
        """Each with the time that it explains. No time is given to two."""
        yield from self._causes_that_are_counted()
        yield self._other_functions()
        for kind, where in _TIME_IN.items():
            yield _Cause(f"more time in {where}", self._clear_growth(self._take(kind)))
        if computing := self._take("computing"):
            worst = max(computing, key=lambda place: self._growth([place]))
            yield _Cause(f"more time in {self._names([worst], self.head)}", self._clear_growth([worst]))

    def in_the_same_functions(self) -> str:
        longest = max(self._places, key=self.base.times.__getitem__)
        shares = self.base.times[longest] / self._totals[0], self._growth([longest]) / max(self.lost_ns, 1)
        if max(shares) >= ALONE and min(shares) >= EXPLAINED:
            return f"more time in {self._names([longest], self.head)}"
        # Shares that rest on few samples differ by chance, so only clear gains count.
        moved = sum(self._share_gained([place]) for place in self._places if self._clear_growth([place]))
        return ALL_SLOWER if moved <= ALIKE else CAUSE_NOT_FOUND

    def _causes_that_are_counted(self) -> Iterator[_Cause]:
        """These rest on a count or a name that differs, so the samples need only say what it costs."""
        was, now = self.base.facts, self.head.facts
        if was.allocator != now.allocator:
            words = f"another allocator: {now.allocator} in place of {was.allocator}"
            yield _Cause(words, self._growth(self._take("allocating", "system", "runtime")))
        if (now.page_faults or 0) >= (was.page_faults or 0) + 1:
            yield _Cause("more page faults", self._clear_growth(self._take("system")))
        calls, copies = now.operators - was.operators, now.copies - was.copies
        reorders = now.reorders - was.reorders
        onednn_ns = 0.0
        if set(was.onednn) != set(now.onednn) or reorders > 0:
            onednn_ns = self._growth(self._take(also=_may_be_onednn))
        # The overhead of the extra operator calls goes to what they are for.
        overhead_ns = self._overhead_of(calls) if calls > 0 else 0.0
        purpose = "reorders" if calls <= reorders else "copies" if calls <= copies else None
        reorder_ns = max(0.0, min(onednn_ns, now.reorder_ns - was.reorder_ns)) if reorders > 0 else 0.0
        if set(was.onednn) != set(now.onednn):
            replaced_ns = 0 if was.onednn and now.onednn else self._growth(self._take("computing", "copying"))
            yield _Cause(_onednn_words(was.onednn, now.onednn), onednn_ns + replaced_ns - reorder_ns)
        yield _Cause("more oneDNN reorders", reorder_ns + overhead_ns * (purpose == "reorders"))
        if copies > 0:
            yield _Cause(
                "more copies", self._growth(self._take("copying")) + overhead_ns * (purpose == "copies")
            )
        yield _Cause("more operator calls", overhead_ns * (purpose is None))

    def _overhead_of(self, calls: int) -> float:
        """What so many more operator calls cost outside their kernels; 0 if that cannot be all of it."""
        overhead = [place for place in self._left if kind_of(place) in _OVERHEAD]
        usual_ns = sum(self.base.times[place] for place in overhead) / max(1, self.base.facts.operators)
        if self._growth(overhead) > calls * COSTLIER_CALL * usual_ns:
            return 0.0
        return self._growth(self._take(*_OVERHEAD))

    def _other_functions(self) -> _Cause:
        def only_in(side: ProfiledSide, other: ProfiledSide) -> list[Place]:
            own = (place for place in self._left if kind_of(place) == "computing")
            whole = sum(other.times.values())  # or a function that is far slower would seem new
            return [place for place in own if other.times[place] < NEW * min(side.times[place], whole)]

        new, gone = only_in(self.head, self.base), only_in(self.base, self.head)
        if not self._clear_growth(new):
            return _Cause("", 0)
        names = self._names(new, self.head)
        lost_ns = self._growth(self._take(also={*new, *gone}.__contains__))
        if any(self.base.times[place] >= NEW * min(self._totals[0], self._growth(new)) for place in gone):
            return _Cause(f"another function: {names} in place of {self._names(gone, self.base)}", lost_ns)
        return _Cause(f"an extra function: {names}", lost_ns)

    def _take(self, *kinds: Kind, also: Callable[[Place], bool] = lambda place: False) -> list[Place]:
        """The places of these kinds that no cause has yet."""
        taken = sorted(place for place in self._left if kind_of(place) in kinds or also(place))
        self._left.difference_update(taken)
        return taken

    def _names(self, places: Iterable[Place], side: ProfiledSide) -> str:
        ordered = sorted(places, key=lambda place: -side.times[place])[:MAX_NAMES]
        named = [place for place in ordered if side.times[place] >= NAMED * side.times[ordered[0]]]
        return " and ".join(self._name(place) for place in sorted(named))

    def _name(self, place: Place) -> str:
        if place == GENERATED:
            return f"oneDNN's {', '.join(onednn)}" if (onednn := self.head.facts.onednn) else place.name
        return place.name if place.library == OPERATORS else f"{place.name} ({place.library})"

    def _growth(self, places: Iterable[Place]) -> float:
        return sum(self.head.times[place] - self.base.times[place] for place in places)

    def _share_gained(self, places: Iterable[Place]) -> float:
        return sum(
            self.head.times[p] / self._totals[1] - self.base.times[p] / self._totals[0] for p in places
        )

    def _clear_growth(self, places: list[Place]) -> float:
        """The time that these places gained, or 0 unless their share of the samples clearly grew."""
        share = sum(self.base.times[p] + self.head.times[p] for p in places) / sum(self._totals)
        variance = max(0.0, share * (1 - share)) * sum(1 / count for count in self._samples)
        return (
            self._growth(places) if self._share_gained(places) > self._sigmas * math.sqrt(variance) > 0 else 0
        )


def _may_be_onednn(place: Place) -> bool:
    in_library = place.name.startswith(("dnnl", "ideep::", "std::_Function_handler", "mkl_"))
    return place == GENERATED or in_library or place.library in ("libdnnl", OPERATORS)


def _onednn_words(was: tuple[str, ...], now: tuple[str, ...]) -> str:
    new, gone = (
        " and ".join([each for each in a if each not in b][:MAX_NAMES]) for a, b in ((now, was), (was, now))
    )
    if new and gone:
        return f"another oneDNN implementation: {new} in place of {gone}"
    return f"oneDNN's {new}, which the base does not use" if new else f"no use of oneDNN's {gone}"
