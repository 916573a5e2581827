"""A plan with the builds that it runs on: a value that can be carried out here or on another machine."""

import secrets
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Any

from bench.records import Build, Machine, Peaks, Visit
from bench.runner.builds.sides import BuildChoice, InterpreterSeeds, Sides
from bench.runner.hardware.machine import describe_machine
from bench.runner.processes.workspace import Workspace
from bench.runner.scheduler import Plan, Watcher, schedule


@dataclass(frozen=True)
class Started:
    machine: Machine
    builds: tuple[Build, ...]  # one for each side
    other_machines: tuple[Machine, ...] = ()  # of a cluster


@dataclass(frozen=True)
class Finished:
    """What is known only at the end of the work."""

    seeds: tuple[InterpreterSeeds, ...] = ()  # of each pair of interpreters
    budget_s: float | None = None
    peaks: tuple[Peaks, ...] = ()  # of a run; all the other fields are a comparison's

    def joined(self, other: "Finished") -> "Finished":
        """With another machine's. Machines start the same sequence of interpreters, and some get further."""
        budget_s = max(filter(None, (self.budget_s, other.budget_s)), default=None)
        seeds = max(self.seeds, other.seeds, key=len)
        return Finished(seeds, budget_s, self.peaks + other.peaks)


Event = Started | Visit | Finished
Events = Generator[Event, None, None]


@dataclass(frozen=True)
class Work:
    plan: Plan
    builds: Sequence[BuildChoice]  # one for each side
    seed: int = field(default_factory=lambda: secrets.randbits(32))  # of a comparison's random choices

    def with_plan(self, **changes: Any) -> "Work":
        return replace(self, plan=replace(self.plan, **changes))

    def events(self, workspace: Workspace, watch: Watcher | None) -> Events:
        """`Started`, and then the visits. The workspace must hold the cases' data files."""
        with closing(Sides(self.builds, workspace, self.seed)) as sides:
            for phase in self.plan.phases:
                phase.prepare(sides)
            yield Started(describe_machine(), tuple(sides.builds))
            yield from schedule(self.plan, job := self.plan.job_on(sides), watch)
        yield Finished(sides.seeds, job.budget_s, job.peaks)
