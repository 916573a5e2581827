"""The phase of the self-test: a group of cases on each device, and on each further device of its kind."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count

from bench.catalog.backends import backend_named, parse_backend
from bench.plans.rounds import timing_plan
from bench.records import Case, Result, Settings, Visit
from bench.runner.scheduler import CaseGroup, Job, Phase, Round, schedule
from bench.stats.summary import summarise


def on_device(case: Case, device: str) -> Case:
    return replace(case, id=f"{case.name}@{device}", backend=parse_backend(f"dense@{device}"))


@dataclass
class OnEachDevice(Phase):
    """The groups are on the first device of each kind. Round n tries the nth, if the one before was there."""

    settings: Settings
    results: list[Result] = field(default_factory=list)  # on the devices that are there

    def rounds(self, job: Job) -> Iterator[Round]:
        groups, numbers = job.groups, count(1)
        while groups:
            found: list[CaseGroup] = []
            yield Round("testing", groups, partial(self._visit, job, found))
            kinds = [backend_named(group[0].backend).device.partition(":")[0] for group in found]
            number = next(numbers)
            groups = [
                tuple(on_device(case, f"{kind}:{number}") for case in group)
                for kind, group in zip(kinds, found, strict=True)
                if kind != "cpu"
            ]

    def _visit(self, job: Job, found: list[CaseGroup], group: CaseGroup) -> Iterator[Visit]:
        for case in group:
            plan = timing_plan([case], self.settings)
            made = list(schedule(plan, plan.job_on(job.sides)))
            if made[0].gate.status == "unsupported" and case is group[0]:
                return
            self.results.append(summarise(case, made))
            yield from made
        if self.results[-len(group)].evidence.device:  # or it failed before the device was known to be there
            found.append(group)
