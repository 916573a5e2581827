"""Chooses the configuration that serves as the reference of a tuned call which has no other.

Any of them may be the wrong one, the first too. So a panel of them is sorted by the answers that they give.
"""

import json
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import NamedTuple

from bench import wording
from bench.records import Case, CaseFailure, GateResult, config_text
from bench.runner.processes.holders import Holder
from bench.serialisation import Json, digest, to_json

MAJORITY = 2  # an answer is trusted if so many times as many configurations give it as give any other
NAMED = 3  # answers in a message

Check = Callable[..., GateResult]  # with any variations, on which the configurations must agree too
Answer = list[Json]  # the configurations that give it. The first passes against itself.


class Agreement(NamedTuple):
    kwargs: Json | None  # of the configuration that is trusted
    why: str  # it is trusted, or none is


class Agreements:
    """One vote serves all the cases that have the same reference."""

    def __init__(self) -> None:
        self._found: dict[str, Agreement | None] = {}
        self._locks: dict[str, threading.Lock] = {}

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Agreements, ()  # a phase is pickled before it begins

    def gate(self, worker: Holder, case: Case, check: Check, **options: bool) -> GateResult:
        """Where no configuration is trusted, each is checked against itself, which shows its own failures."""
        agreed, gate = self._agreement(worker, case, check), partial(check, worker, **options)
        if agreed and agreed.kwargs is not None:
            reference, found = agreed.kwargs, gate(_with(case, case.code.kwargs, agreed.kwargs))
            found = (
                replace(found, reason=f"{found.reason}; {agreed.why}") if found.status == "wrong" else found
            )
        else:
            reference = case.code.panel[0] if case.code.reference else case.code.kwargs
            found = gate(_with(case, case.code.kwargs, reference))
            if agreed and (found.status == "ok" or (found.status == "wrong" and case.code.reference)):
                found = replace(
                    found if options["allow_unchecked"] else GateResult("ok"),
                    status="unchecked",
                    reason=agreed.why,
                )
        return replace(found, evidence=replace(found.evidence, reference_kwargs=json.dumps(reference)))

    def _agreement(self, worker: Holder, case: Case, check: Check) -> Agreement | None:
        """None if no configuration has yet passed against itself."""
        code = replace(case.code, reference_kwargs=None, kwargs={}, judged_by=None)
        if code.reference:  # the first rival, which has no `setup`
            code = replace(code, call=code.reference, reference=None, setup=None)
        voter = replace(case, code=code, mode=Case.mode, mixed_dtypes=False, cold=False)
        key = digest([id(worker), case.row, to_json(code), case.axes | {"mode": None}, str(case.tolerance)])
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._found:
                self._found[key] = _vote(worker, voter, code.panel, check)
            if not (self._found[key] or case.code.reference or case.code.kwargs in code.panel):
                self._found[key] = _vote(worker, voter, [case.code.kwargs], check)
            return self._found[key]


def _vote(worker: Holder, case: Case, panel: Sequence[Json], check: Check) -> Agreement | None:
    def status(kwargs: Json, reference: Json) -> str:
        return check(worker, _with(case, kwargs, reference)).status

    answers: list[Answer] = []
    for kwargs in panel:
        answers.sort(key=len, reverse=True)
        for answer in answers:
            found = status(kwargs, answer[0])
            # One that rounds coarsely has a bound so wide that all pass, so each must pass against the other.
            if found != "wrong" and (found != "ok" or status(answer[0], kwargs) != "wrong"):
                answer += [kwargs] * (found == "ok")
                break
        else:
            answers += [[kwargs]] * (status(kwargs, kwargs) == "ok")
    answers.sort(key=len, reverse=True)
    reads = [_reads(worker, case, each[0]) if len(answers) > 1 else set() for each in answers]
    return _decided(answers, reads) if answers else None


def _decided(answers: Sequence[Answer], reads: Sequence[set[str]]) -> Agreement:
    """`answers` are in the order of their votes, and `reads` has the inputs that each reads to the end.

    Configurations that drop the same partial block agree with each other, however many they are. So votes
    do not count for an answer which ignores input that another one needs.
    """
    is_whole = [not any(own < other for other in reads) for own in reads]
    best, *rest = compress(answers, is_whole)
    is_outvoted = len(best) == 1 < len(answers[0])
    if not is_outvoted and all(len(best) >= MAJORITY * len(other) for other in rest):
        why = f", with which {wording.count(len(best) - 1, 'other')} agreed" * (len(best) > 1)
        why += "; some ignore the end of an input" * (not all(is_whole))
        return Agreement(best[0], f"the reference is {config_text(best[0])}{why}")
    examples = wording.first_few([config_text(each[0]) for each in answers], NAMED)
    reason = f"the configurations give {len(answers)} different answers, as {examples} do"
    return Agreement(None, f"{reason}, and nothing shows which is right; name a `reference`")


def _reads(worker: Holder, case: Case, kwargs: Json) -> set[str]:
    try:
        with worker.hold(_with(case, kwargs, kwargs)) as process:
            process.open()
            return set(process.ask("last_elements_read"))
    except CaseFailure:
        return set()


def _with(case: Case, kwargs: Json, reference: Json) -> Case:
    return replace(case, code=replace(case.code, kwargs=kwargs, reference_kwargs=reference))
