"""The phase of `check --explore`: gates each drawn case, and shrinks each failure to its smallest form."""

import re
from dataclasses import dataclass, field
from functools import partial

from bench.catalog.ops import OPS
from bench.plans.gating import Gating, check_case
from bench.records import Case, GateResult, Result
from bench.runner.processes.holders import Holder
from bench.runner.scheduler import CaseGroup, Job
from bench.serialisation import Json, digest, to_json
from bench.suite.derived_cases import revised
from bench.suite.shrinking import shrink, simplify


@dataclass(frozen=True)
class Fault:
    """Failures that seem to share a cause: shrunk, they need the same parameters and fail the same way."""

    smallest: Result
    failures: list[Result]


@dataclass
class Exploring(Gating):
    faults: list[Fault] = field(default_factory=list)
    _by_cause: dict[str, Fault] = field(default_factory=dict)
    _checked: dict[str, Result] = field(default_factory=dict)  # shrinking meets the same cases again

    def overlaps(self, job: Job, group: CaseGroup) -> bool:
        return False  # one at a time, so that the same seed finds the same faults

    def gate(self, worker: Holder, case: Case) -> GateResult:
        self._worker = worker
        if (result := self._check(case)).failed:
            self._add_failure(result)
        return GateResult(result.status, result.reason, result.evidence)

    def _check(self, case: Case) -> Result:
        if case.id not in self._checked:
            self._checked[case.id] = check_case(self._worker, case)
        return self._checked[case.id]

    def _add_failure(self, failure: Result) -> None:
        op, with_params = OPS[failure.case.op], partial(revised, failure.case)

        def fails(params: Json) -> bool:
            return _symptom(self._check(with_params(params))) == _symptom(failure)

        simpler = simplify(op, failure.case.params, fails)
        if (likely_cause := _cause(self._check(with_params(simpler)))) not in self._by_cause:
            smallest = self._check(with_params(shrink(op, simpler, fails)))
            if _cause(smallest) not in self._by_cause:
                self.faults.append(Fault(smallest, []))
                self._by_cause[_cause(smallest)] = self.faults[-1]
            self._by_cause[likely_cause] = self._by_cause[_cause(smallest)]
        self._by_cause[likely_cause].failures.append(failure)


def _symptom(result: Result) -> tuple[str, str]:
    """The status, and how the reason starts: which tensor was wrong, or which error was raised."""
    if result.status == "crashed":  # where damaged memory is noticed varies from run to run
        return result.status, ""
    start = re.split(r"\[| is ", result.reason or "")[0]
    return result.status, re.sub(r"\d+", "", start)[:100]


def _cause(result: Result) -> str:
    case = result.case
    needed = sorted(OPS[case.op].non_defaults(case.params))
    return digest([case.op, case.axes, to_json(case.code), _symptom(result), needed])
