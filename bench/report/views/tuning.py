"""What is said of a tuned call: its best configuration, those that tie with it, and those that fail."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from bench import wording
from bench.grouping import group_by
from bench.records import Case, config_text, count_statuses, setting_text
from bench.report.views.ranks import Row, Standing
from bench.report.views.results import unusual_axes
from bench.stats.ranking import race_of

MAX_LISTED = 8  # configurations of a call that all get a line; of more, only the finalists do
MAX_NAMED = 3  # ties in a sentence


@dataclass(frozen=True)
class Tuning:
    """One call's configurations at one shape, on one backend."""

    standings: Sequence[Standing]  # in the order of the grid

    @property
    def case(self) -> Case:
        """The call without a configuration."""
        first = self.standings[0].case
        return replace(first, rival=first.rival_name, config={})

    @property
    def title(self) -> str:
        case = replace(self.case, mixed_dtypes=False)
        own = case.contender * (case.contender != Case.backend)
        return " ".join(filter(None, [case.name, case.label, *unusual_axes(case), own]))

    @cached_property
    def ordered(self) -> list[Standing]:
        """The winner first, and those with no checked time last."""
        return sorted(
            self.standings,
            key=lambda s: (not s.result.checked_ns, s.result.stage != "winner", s.place or 0, -s.ratio),
        )

    @property
    def best(self) -> Standing | None:
        return self.ordered[0] if self.ordered[0].result.checked_ns else None

    @property
    def ties(self) -> list[Standing]:
        best = self.best
        return [each for each in self.ordered[1:] if best and each.is_compared and each.place == best.place]

    @cached_property
    def listed(self) -> list[Standing]:
        """Those that get a line of a table."""
        if len(self.standings) <= MAX_LISTED:
            return list(self.standings)
        rounds = [each for each in self.ordered if each.result.checked_ns and each.result.stage != "dropped"]
        baseline = [each for each in rounds[MAX_LISTED:] if each.result is each.baseline]
        return [*rounds[:MAX_LISTED], *baseline]

    @property
    def examples(self) -> list[Standing]:
        """Those whose reasons and notes are given: those listed, and the first of each other status."""
        firsts = group_by(self.standings, lambda each: each.result.status)
        shown = {each.result.status for each in self.listed}
        return [*self.listed, *(own[0] for status, own in firsts.items() if status not in shown)]

    def rest_text(self) -> str:
        """Of those that get no line."""
        listed = set(map(id, self.listed))
        if not (rest := [each.result for each in self.standings if id(each) not in listed]):
            return ""
        counts = ", ".join(f"{number:,} {status}" for status, number in count_statuses(rest).items())
        times = sorted(filter(None, (result.checked_ns for result in rest)))
        span = " to ".join(dict.fromkeys(map(wording.duration, times[:1] + times[-1:])))
        what = wording.count(len(rest), "more configuration" if listed else "configuration")
        what += f" of {self.case.rival}" * bool(self.case.rival)
        return f"{what}: {counts}" + f"; timed briefly, at {span}" * bool(times)

    def sentences(self) -> list[str]:
        """The best, its ties, and what the failures of each kind have in common."""
        said = []
        if best := self.best:
            gain = ""
            if best.speedup and best.baseline:
                base = best.baseline.case
                name = config_text(base.config) if race_of(base) == race_of(best.case) else base.contender
                gain = f", {best.speedup_text} ({best.interval_text()}) the speed of {name}"
            time = wording.duration(best.result.time_ns or 0)
            said.append(f"The best is {config_text(best.case.config)}, at {time}{gain}.")
        if ties := [config_text(each.case.config) for each in self.ties]:
            more = f"; and {len(ties) - MAX_NAMED:,} more" * (len(ties) > MAX_NAMED)
            said.append(f"It ties with {'; '.join(ties[:MAX_NAMED])}{more}.")
        for status, own in self.failures.items():
            if 1 < len(own) < len(self.standings) and (common := self._common_to(own)):
                said.append(f"{len(own):,} {status}: all those with {common}.")
        return said

    @cached_property
    def failures(self) -> dict[str, list[Standing]]:
        """By status."""
        return group_by((s for s in self.standings if s.result.status != "ok"), lambda s: s.result.status)

    def _common_to(self, some: Sequence[Standing]) -> str:
        """The values that these have, if no other configuration has them."""
        seen, every = _values(some), _values(self.standings)
        fewer = {key: own for key, own in seen.items() if len(own) < len(every[key])}
        alike = (s for s in self.standings if all(_value(s, key) in own for key, own in fewer.items()))
        is_exact = sum(1 for _ in alike) == len(some)
        return " and ".join(f"{key}={' or '.join(own)}" for key, own in fewer.items()) * is_exact


def tunings_of(row: Row) -> list[Tuning]:
    tuned = (each for each in row.standings if each.case.config)
    return list(map(Tuning, group_by(tuned, lambda each: race_of(each.case)).values()))


def with_best_only(row: Row) -> Row:
    """Each tuned call as one rival, which has the same name at every shape, and one failure of each kind."""
    if not (tunings := tunings_of(row)):
        return row
    kept = [each for each in row.standings if not each.case.config or each.result is each.baseline]
    for tuning in tunings:
        first = tuning.ordered[0]
        if first.result.status == "ok":
            case = replace(first.case, rival=f"{first.case.rival_name} tuned".strip())
            kept.append(replace(first, result=replace(first.result, case=case)))
        kept += [own[0] for own in tuning.failures.values()]
    places = Counter(each.place for each in kept)
    return Row([replace(each, tied=each.tied and places[each.place] > 1) for each in kept], row.baseline)


def _value(standing: Standing, key: str) -> str:
    return setting_text(standing.case.config.get(key))


def _values(standings: Iterable[Standing]) -> dict[str, dict[str, None]]:
    """Of each key, in order."""
    values: dict[str, dict[str, None]] = {}
    for each in standings:
        for key in each.case.config:
            values.setdefault(key, {})[_value(each, key)] = None
    return values
