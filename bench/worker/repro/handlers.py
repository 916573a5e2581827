"""The requests of `bench repro`. Each public method handles the request of its name."""

from pathlib import Path

import torch

from bench.records import CaseFailure
from bench.serialisation import Json
from bench.worker.case_context import CaseContext
from bench.worker.inputs.input_values import Draw
from bench.worker.kernels.programs import program_for
from bench.worker.process.error_messages import describe
from bench.worker.repro import script
from bench.worker.repro.expected_values import NotInScript, save_expected
from bench.worker.variations.trial import SuiteTrial


class ReproHandlers:
    def __init__(self, context: CaseContext) -> None:
        self._context, self._trial = context, SuiteTrial(context)

    def load(self) -> list[str]:
        """Loads the case's code and runs none of it. Gives the files beside the suite that it loaded."""
        self._context.load(second_order=self._trial.variation.family == "derivatives")
        return self._own_files()

    def save_reference(self, folder: str) -> Json:
        """Saves the values that the script checks against. It must follow `load`."""
        context, case, workload = self._context, self._context.case, self._context.workload
        context.settings.enter_context(torch.set_grad_enabled(case.pass_ == "backward"))
        watched, first, notes = script.watched_operands(case, workload), self._first_draw(), []
        try:
            if case.code.canonical or (case.tolerance and case.tolerance.bounds_whole and not case.variation):
                raise NotInScript("it has a `canonical` function, or a tolerance on a whole output")
            if case.pass_ == "backward":  # the incoming gradients take their shapes from the forward call
                first = context.prepare(first).call.draw
            context.step("the check", may_be_slow=True)
            renewed = first if case.variation else context.inputs.draw(1, watched)
            if case.variation:
                self._trial.allow_for_variation(context.judge, context.references, first)
            save_expected(
                Path(folder), context.judge.whole_reference, first, renewed, watched, list(workload.operands)
            )
        except Exception as error:
            cause = str(error) if isinstance(error, NotInScript) else describe(error)
            notes.append(f"the script makes the call but cannot check it: {cause}")
        return {"modules": self._own_files(), "notes": notes}

    def write_script(self, path: str, heading: list[str], env: dict[str, str]) -> None:
        context, case, workload = self._context, self._context.case, self._context.workload
        if case.op == "model":
            advice = "`bench capture --only` makes a case of a layer"
            raise CaseFailure("unsupported", f"it is a whole model; {advice}")
        if case.op == "problem":
            raise CaseFailure("unsupported", "it is a problem, whose own files reproduce it")
        if workload.unsupported_reason:
            raise CaseFailure("unsupported", workload.unsupported_reason)
        context.check_memory()
        context.step("making its inputs", may_be_slow=True)
        program = program_for(case, workload, context.step)
        script.write_script(Path(path), case, workload, program, self._first_draw(), heading, env)

    def _first_draw(self) -> Draw:
        self._trial.values = (draw := self._context.inputs.draw()).values
        return self._trial.draw() if self._context.case.variation else draw

    def _own_files(self) -> list[str]:
        root, loaded = self._context.case.code.root, self._context.loaded_files()
        return [str(Path(root, each.path)) for each in loaded if not Path(each.path).is_absolute()]
