"""The only phase of `check`: each case is gated, and with `--thorough` its variations too."""

from dataclasses import dataclass, replace

from bench.plans.gating import Gating
from bench.records import FAILURES, Case, GateResult, Result
from bench.runner.gate_visit import gate_case
from bench.runner.holders import Holder
from bench.suite.input_variations import variations


@dataclass
class Checking(Gating):
    thorough: bool = False

    def gate(self, worker: Holder, case: Case) -> GateResult:
        result = self.check(worker, case)
        return GateResult(result.status, result.reason, result.evidence)

    def check(self, worker: Holder, case: Case) -> Result:
        return check_case(worker, case, self.thorough)


def check_case(worker: Holder, case: Case, thorough: bool) -> Result:
    """With `thorough`, a case that passes takes the status of the first variation on it that fails."""
    gate = gate_case(worker, case)
    notes = list(gate.evidence.notes)
    for variation in variations(case) if thorough and gate.status == "ok" else ():
        varied = gate_case(
            worker, variation.case, repeats=variation.repeats, second_order=variation.second_order
        )
        if varied.status not in FAILURES:
            continue
        finding = f"with {variation.what}, {varied.reason}"
        # Raising an error for an input is honest. Only a wrong answer, a crash or a hang is a fault.
        if varied.status == "error":
            notes.append(f"the kernel refuses to run {finding}")
        elif gate.status == "ok":
            gate = replace(gate, status=varied.status, reason=finding)
        else:
            notes.append(f"also {varied.status} {finding}")
    return Result(case, gate.status, gate.reason, replace(gate.evidence, notes=tuple(notes)))
