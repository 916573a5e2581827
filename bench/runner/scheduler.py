"""The one loop that visits cases. Commands differ only in the phases of the plan that they give it.

A phase works in rounds, so that a noisy period of the machine cannot cover all of one case's visits.
"""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace
from itertools import count, takewhile
from time import monotonic
from typing import Any, NamedTuple

from bench.catalog.modes import MODES
from bench.records import Case, GateResult, Peaks, Verdict, Visit
from bench.runner.hardware import machine
from bench.runner.processes.workspace import Wait
from bench.stats.summary import add_visit

MAX_AT_ONCE = 8  # untimed visits; the controller cannot serve many more
SMALL_BYTES = 2**29  # a case whose check needs more has the machine to itself, and uses all its cores

# Cases that take turns: a row, or the two sides of a comparison.
CaseGroup = tuple[Case, ...]


class Progress(NamedTuple):
    done: int  # visits
    total: int  # an estimate, which falls as cases drop out
    round: int  # of the whole plan
    case: Case  # about to be visited, or waited for
    doing: str = "checking"  # the round's name
    left_in_round: int | None = None  # visits, this one included; None for several machines together
    compiling_left: int = 0  # those of them that compile or build
    compiles: bool = False  # whether this one does
    most_s: float | None = None  # that the phase may still take, if it has a limit
    wait: Wait | None = None  # if the visit has begun, and one of its steps is taking long


Watcher = Callable[[Progress], None]


class Round(NamedTuple):
    name: str
    groups: Sequence[CaseGroup]
    visit: Callable[[CaseGroup], Iterable[Visit]]
    later_visits: int = 0  # that its phase expects after it
    seconds_left: Callable[[], float | None] = lambda: None  # no visit begins once they are used up
    overlaps: Callable[[CaseGroup], bool] = lambda group: False  # whether a visit may run beside others


@dataclass
class Job:
    """What the phases of a plan share while it is carried out."""

    sides: Any  # the running interpreters, as `Sides`
    groups: Sequence[CaseGroup]
    visits: dict[str, list[Visit]]  # so far, by case. In a comparison they are the head's.
    now: Callable[[], float] = monotonic
    base_gates: dict[str, GateResult] = field(default_factory=dict)  # in a comparison, by the head's case
    gate_s: float = 0.0  # that the gate took
    budget_s: float | None = None  # the time limit that applied, if there was one
    peaks: tuple[Peaks, ...] = ()  # that the times are set against


class Phase(ABC):
    """One kind of work on the cases, such as checking or timing. It is pickled before it begins."""

    visits_expected = 0  # to each group

    def prepare(self, sides: Any) -> None:
        """Raises BenchError, before anything is stored, if it cannot be done on these sides."""
        return

    @abstractmethod
    def rounds(self, job: Job) -> Iterator[Round]:
        """Each is asked for when the one before has ended."""

    def is_done(self, made: Sequence[Visit]) -> bool:
        """Whether a case that has had these visits needs no more from this phase."""
        return True

    def is_settled(self, made: Sequence[Sequence[Visit]]) -> bool:
        """The same for all the cases of a group."""
        return all(map(self.is_done, made))


@dataclass(frozen=True)
class Plan:
    groups: Sequence[CaseGroup]
    phases: Sequence[Phase]
    paired: bool = False  # whether each group is a base and a head, of which only the head gets a result
    earlier: Mapping[str, list[Visit]] = field(default_factory=dict)  # by case, in a run that is resumed
    one_at_a_time: bool = False  # so that the visit that was last announced is the only one running

    def subjects(self, group: CaseGroup) -> CaseGroup:
        """The cases of a group that get a result."""
        return group[self.paired :]

    def is_settled(self, group: CaseGroup, visits: Mapping[str, Sequence[Visit]]) -> bool:
        made = [visits.get(case.id, ()) for case in self.subjects(group)]
        return all(made) and all(phase.is_settled(made) for phase in self.phases)

    def lost(self, group: CaseGroup, reason: str) -> list[Visit]:
        """The only visits of a group that takes its machine down."""
        explanation = f"{reason}; either side may be the cause"
        verdict = Verdict("skipped", explanation=explanation, base_id=group[0].id) if self.paired else None
        gate = GateResult("crashed", reason)
        return [Visit(case.id, 0, gate, verdict=verdict) for case in self.subjects(group)]

    def job_on(self, sides: Any) -> Job:
        return Job(sides, self.groups, {name: list(made) for name, made in self.earlier.items()})


def schedule(plan: Plan, job: Job, watch: Watcher | None = None) -> Iterator[Visit]:
    """Carries out the plan. `watch` is called before each visit."""
    done, numbers = count(), count()

    def announced(round_: Round, later_visits: int) -> Iterator[CaseGroup]:
        number, compiling = next(numbers), sum(map(compiles, round_.groups))
        for index, group in enumerate(round_.groups):
            if (most_s := round_.seconds_left()) is not None and most_s <= 0:
                return
            made, left = next(done), len(round_.groups) - index
            if watch:
                counts = made, made + left + later_visits, number
                watch(Progress(*counts, group[-1], round_.name, left, compiling, compiles(group), most_s))
            compiling -= compiles(group)
            yield group

    fitting = max(1, machine.free_memory() // (2 * SMALL_BYTES))
    lanes = 1 if plan.one_at_a_time else min(machine.core_count(), fitting, MAX_AT_ONCE)
    for index, phase in enumerate(plan.phases):
        in_later_phases = len(plan.groups) * sum(each.visits_expected for each in plan.phases[index + 1 :])
        for round_ in phase.rounds(job):
            for visit in _visits(round_, announced(round_, round_.later_visits + in_later_phases), lanes):
                visit = replace(visit, restart=visit.case_id not in job.visits)
                add_visit(job.visits, visit)
                yield visit


def _visits(round_: Round, groups: Iterator[CaseGroup], lanes: int) -> Iterator[Visit]:
    """In the order of the groups, though up to `lanes` of those that may overlap are visited at once."""
    begun: deque[Future[list[Visit]]] = deque()

    def ended(most_running: int) -> Iterator[Visit]:
        while True:
            for _ in list(takewhile(Future.done, begun)):
                yield from begun.popleft().result()
            if len(running := [each for each in begun if not each.done()]) <= most_running:
                if most_running or not begun:
                    return
            else:
                wait(running, return_when=FIRST_COMPLETED)

    pool = ThreadPoolExecutor(lanes)
    try:
        for group in groups:
            if lanes > 1 and len(round_.groups) > 1 and round_.overlaps(group):
                begun.append(pool.submit(lambda group: list(round_.visit(group)), group))
                yield from ended(lanes - 1)
            else:
                yield from ended(0)
                yield from round_.visit(group)
        yield from ended(0)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # Ctrl-C must not wait for a kernel


def compiles(group: CaseGroup) -> bool:
    return any(case.code.sources or MODES[case.mode].compiles for case in group)


def reporting_waits(watch: Watcher) -> tuple[Watcher, Callable[[Case, Wait], None]]:
    """A watcher for `schedule`, and what to call in a long step, so that `watch` hears of both."""
    latest: list[Progress] = []

    def before_visit(progress: Progress) -> None:
        latest[:] = [progress]
        watch(progress)

    def on_wait(case: Case, wait: Wait) -> None:
        for progress in latest:
            watch(progress._replace(case=case, wait=wait))

    return before_visit, on_wait
