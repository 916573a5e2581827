"""Tries a case's variations, and shrinks the first that fails to a counterexample."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from bench import wording
from bench.catalog.backends import backend_named
from bench.catalog.modes import MODES
from bench.catalog.variations import MAKING_INPUTS, TORCHS_OPERATOR, Answer, Ask, Question, Variation
from bench.plans.thorough.sizes import Group, Resizer, Sizes
from bench.records import Case, Evidence, GateResult
from bench.serialisation import digest, to_json
from bench.suite.derived_cases import as_yaml

PRIMES = (3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53, 59, 61, 67, 71, 73, 79, 131, 137, 139, 149)
LONG = (17, 67, 257, 1031, 4099, 16411, 65537)  # primes, each just beyond a likely block or a 16-bit index
PARTLY_ROUND = (36, 40, 48, 96)  # multiples of 4, 8, 16 and 32, and not of twice that
THREADS = (2, 3)  # an even and an odd split of the work
THREADED_GROWTH = 17  # of a small case, to pass the 32,768 elements that torch leaves to one thread
SLOW_S = 0.05  # of CPU time: a case that takes longer is made smaller, and an axis that adds it no longer
BUDGET_S = 60.0  # of CPU time for a case's variations, and as much again for shrinking
MAX_SHRINKS = 80  # checks
_ON_LONG_AXES = "masked", "offset"  # which then mask whole blocks, and overflow a sum in float16
_FAULTS = "wrong", "crashed", "timeout"
# What a case's answers do not depend on.
_NAMES = {
    "id",
    "suite",
    "name",
    "matrix",
    "label",
    "tags",
    "count",
    "fqns",
    "expect",
    "flops",
    "bytes",
    "density",
}
_REPEAT = "# This suite repeats it:\n"
_OUT_OF_BOUNDS = "it reads or writes out of bounds"


class _Trial(NamedTuple):
    sizes: Sizes
    variation: Variation = Variation()
    threads: int | None = None
    fill: str | None = None
    dtype: str | None = None


def search(case: Case, gate: GateResult, ask: Ask, shared: dict[str, Answer] | None = None) -> GateResult:
    """A case that has passed takes the status of a variation that fails. Each may add a note.

    Cases that differ in their sizes have most variations in common, and keep the answers to them in `shared`.
    """
    if case.variation:
        answer = ask(case, "check")
        reason = answer.reason and f"with {Variation.parse(case.variation).words}, {answer.reason}"
        if answer.status in ("ok", "error"):
            return GateResult("ok", evidence=Evidence(notes=(reason,) * bool(reason)))
        return GateResult(answer.status, reason)
    if gate.status != "ok" or case.raises:
        return gate
    return _Search(case, ask, {} if shared is None else shared).added_to(gate)


class _Search:
    def __init__(self, case: Case, ask: Ask, shared: dict[str, Answer]) -> None:
        params = ask(case, "params").params or case.params
        self._case = replace(case, params=params, code=replace(case.code, judged_by=None))
        self._ask, self._answers, self._spent_s = ask, dict[str, Answer](), 0.0
        self._shared = shared
        self._kernel = digest({k: v for k, v in to_json(self._case).items() if k not in {*_NAMES, "params"}})
        self._resizer = Resizer(self._case, self._probe)
        self._groups: list[Group] = []
        self._small: Sizes = {}  # that the variations start from
        self._long: dict[str, Sizes] = {}  # by group: sizes that were right, with that group long
        self._faults: dict[str, _Trial] = {}  # the first of each family
        self._notes: dict[str, str] = {}  # likewise

    def added_to(self, gate: GateResult) -> GateResult:
        for trial in self._trials():
            if self._spent_s > BUDGET_S:
                self._notes["time"] = f"--thorough stopped after {BUDGET_S:g} s, before {self._words(trial)}"
                break
            self._try(trial)
        faults, evidence = list(self._faults.values()), gate.evidence
        # What damages memory may fail only later, so a fault that repeats in a new process comes first.
        repeating = next((each for each in faults if self._check(each, alone=True).status in _FAULTS), None)
        if "invalid" in self._notes and not repeating:  # the reference may have done that damage
            faults = []
        if fault := repeating or next(iter(faults), None):
            faults.remove(fault)
            answer = self._check(fault := self._shrunk(fault) if repeating else fault)
            after = "" if repeating else "after calls on other inputs, and "
            gate = GateResult(answer.status, f"{after}{self._finding(fault)}")  # with no call to time
            example = self._example(fault)
            evidence = replace(evidence, counterexample=example if repeating else None, bound_used=None)
        if repeating or not fault:  # or the next case needs these calls too, to show the fault
            self._shared |= {key: each for key, each in self._answers.items() if each.status not in _FAULTS}
        also = [f"also {self._check(each).status} {self._finding(each)}" for each in faults]
        return replace(
            gate, evidence=replace(evidence, notes=(*evidence.notes, *self._notes.values(), *also))
        )

    def _trials(self) -> Iterator[_Trial]:
        """Later ones depend on which have passed."""
        if (base := self._base()) is None:
            self._notes["sizes"] = "--thorough found no small sizes that the reference and the kernel take"
            return
        self._small = base
        yield _Trial(base)
        self._groups = groups = self._resizer.groups(base)
        if self._check(_Trial(base)).status != "ok":  # the other variations need sizes that are right
            return
        if not groups:
            self._notes["sizes"] = "--thorough found no size that can change"
        primes, unequal = list(PRIMES), dict(base)
        for group in groups:
            primes.remove(prime := min(primes, key=lambda each: abs(each - group.size(base) // group.step)))
            unequal |= group.at(prime * group.step)
        uneven = [unequal, *(base | group.at(group.size(base) + 1) for group in reversed(groups))]
        compiles = MODES[self._case.mode].compiles  # anew for each size and stride
        yield from map(_Trial, uneven[: 1 if compiles else None])
        if not self._resizer.is_trusting:
            yield _Trial(self._resizer.unshared(base))
        for size in () if compiles else PARTLY_ROUND:
            wide = (group.at(size) for group in groups if 2 * group.size(base) >= size)
            yield _Trial(base | {place: each for sizes in wide for place, each in sizes.items()})
        for group in () if compiles else groups:
            sizes = group.size(base) - group.step, *(group.step * times for times in (1, 2, 3))
            yield from (_Trial(base | group.at(size)) for size in sizes if size)
            if self._case.pass_ == "forward" and not self._resizer.is_trusting:
                yield _Trial(base | group.at(0), Variation("empty"))
        for group in () if compiles else groups:
            yield from self._longer(base, group)

        survey = self._check(_Trial(base), "survey")
        varied = [
            each
            for each in map(Variation.parse, survey.variations)
            if not compiles or each.family == "values"
        ]
        right = [sizes for sizes in uneven[: 1 if compiles else None] if self._is_right(sizes)]
        # A write out of bounds may have ended the process on these already, by chance and with no cause.
        suspect = [
            sizes
            for sizes in uneven
            if not compiles and self._check(_Trial(sizes)).status in ("ok", "crashed")
        ]
        for variation in varied:
            if variation.family == "bounds":
                yield from (_Trial(sizes, variation) for sizes in (base, *suspect))
                continue
            yield _Trial(base, variation)
            if variation.name == "opcheck":  # a conversion that copies 16 bits gives float32 back as it is
                yield _Trial(base, variation, dtype="float32")
            if variation.name in _ON_LONG_AXES:
                yield from (_Trial(sizes, variation) for sizes in self._long.values())
            # A loop's tail has code of its own, and so has a fake kernel's shape.
            if variation.operands[:1] in ((), varied[-1].operands[:1]) and variation.family != "strides":
                yield from (_Trial(sizes, variation) for sizes in right[:1])
        if backend_named(self._case.backend).mode(self._case.mode).timed and not compiles:
            grown = [base | g.at(THREADED_GROWTH * g.size(base)) for g in groups[:1] if survey.cpu_s < SLOW_S]
            threaded = next(filter(self._is_right, grown), base)
            yield from (_Trial(threaded, Variation("repeats"), threads) for threads in THREADS)

    def _base(self) -> Sizes | None:
        """Small sizes that the kernel takes, as round as the case's own."""
        for ladder in self._resizer.small():
            found = None
            for sizes in ladder:
                answer = self._check(_Trial(sizes))
                if answer.status in _FAULTS and "sizes" not in self._case.skip_variations:
                    return sizes
                if answer.status == "error":
                    self._try(_Trial(sizes))
                if answer.status != "ok":
                    break
                found = sizes
                # The first call may have imported or compiled something.
                if answer.cpu_s < SLOW_S or self._check(_Trial(sizes), again=True).cpu_s < SLOW_S:
                    break
            if found is not None or self._spent_s > BUDGET_S:
                return found
        return None

    def _longer(self, base: Sizes, group: Group) -> Iterator[_Trial]:
        """One axis ever longer, with the others short, for as long as that is quick."""
        narrow = dict(base)
        for other in self._groups:
            shorter = [
                narrow | other.at(size) for size in (2, 16) if other != group and size < other.size(base)
            ]
            shorter = shorter[self._resizer.counts_integers(other) :]  # two indices may both be small
            narrow = next(filter(self._is_right, shorter), narrow)
        size, own = group.size(base), group.size(self._resizer.own)
        least_s = self._check(_Trial(narrow)).cpu_s
        for length in sorted(n for n in {*LONG, own - 1, own + 1} if size + 1 < n <= max(LONG)):
            yield (trial := _Trial(narrow | group.at(length)))
            if self._check(trial).status == "error":  # it may take only whole blocks
                yield (trial := _Trial(narrow | group.at(-(-length // size) * size)))
            least_s = min(least_s, (answer := self._check(trial)).cpu_s)
            if answer.status != "ok" or answer.cpu_s > least_s + SLOW_S:
                return
            if length < max(LONG):
                self._long[str(group)] = trial.sizes

    def _try(self, trial: _Trial) -> None:
        family = trial.variation.family
        if family in self._faults or {family, trial.variation.name} & {*self._case.skip_variations}:
            return
        answer = self._check(trial)
        if answer.status == "error" and family == "derivatives":
            self._notes[family] = f"it has no second derivative: {answer.reason}"
        elif answer.status == "error" and family not in ("bounds", "contract"):  # which others repeat
            self._notes.setdefault(family, f"the kernel refuses to run {self._finding(trial)}")
        elif answer.status == "ok" and answer.reason and family == "contract":
            self._notes.setdefault(family, answer.reason)
        elif answer.status == "ok" and answer.reason:
            self._notes.setdefault("rounding", self._finding(trial))
        elif answer.status in _FAULTS and family == "values" and self._fails_own_model(trial):
            self._notes.setdefault("model", f"the problem's own model is wrong with {self._words(trial)}")
        elif answer.status in _FAULTS and (crash := self._crash_of_torch(trial)):
            self._notes.setdefault("invalid", f"the reference crashes {self._finding(trial, crash)}")
        elif answer.status in _FAULTS:
            self._faults[family] = trial

    def _crash_of_torch(self, trial: _Trial) -> Answer | None:
        """Some of torch's operators check no sizes, so a reference may take sizes that do not fit."""

        def crash(sizes: Sizes) -> Answer | None:
            answer = self._check(_Trial(sizes, fill=trial.fill), "operators")
            # A backward operator's inputs are made by its forward operator.
            steps = f"in {TORCHS_OPERATOR}", f"in {MAKING_INPUTS}"
            return answer if answer.reason.startswith(steps) else None

        found = crash(trial.sizes) if trial.sizes != self._small else None
        return found if found and not crash(self._small) else None

    def _fails_own_model(self, trial: _Trial) -> bool:
        """A problem's model, in its own dtype, says which values belong to the problem."""
        if not (case := self._case_of(trial)) or case.op != "problem":
            return False
        return (
            self._answer(replace(case, code=replace(case.code, call=case.code.reference))).status in _FAULTS
        )

    def _shrunk(self, trial: _Trial) -> _Trial:
        status, last = self._check(trial).status, len(self._answers) + MAX_SHRINKS
        self._spent_s = 0.0 if status != "timeout" else BUDGET_S

        def still_fails(other: _Trial) -> bool:
            may_go_on = len(self._answers) < last and self._spent_s < BUDGET_S
            fails = may_go_on and other != trial and self._check(other).status == status
            return fails and not ("invalid" in self._notes and self._crash_of_torch(other))

        found = trial
        while smaller := next(filter(still_fails, self._simpler(trial)), None):
            trial = smaller
        return trial if trial == found or self._check(trial, alone=True).status == status else found

    def _simpler(self, trial: _Trial) -> Iterator[_Trial]:
        sizes, variation = trial.sizes, trial.variation
        for operand in variation.operands if len(variation.operands) > 1 else ():
            yield trial._replace(variation=Variation(variation.name, (operand,)))
        for least in (1, 2, 3), ():
            for group in self._groups:
                size = group.size(sizes) // group.step
                for steps in least or [size - (size >> shift) for shift in range(1, size.bit_length())]:
                    if 0 < steps < size:
                        yield trial._replace(sizes=sizes | group.at(steps * group.step))
        yield from (
            trial._replace(fill=fill)
            for fill in ("ones", "integers")
            if not (trial.fill or self._case.whole_domain)
        )

    def _example(self, trial: _Trial) -> str:
        case = self._case_of(trial) or self._case
        return _REPEAT + as_yaml(case) if case.code.root else self._check(trial, "python").reason

    def _finding(self, trial: _Trial, answer: Answer | None = None) -> str:
        answer, case = answer or self._check(trial), self._case_of(trial)
        is_guarded = answer.status == "crashed" and trial.variation.family == "bounds"
        where = f" ({case.label}{f' {trial.dtype}' * bool(trial.dtype)})" if case and case.label else ""
        return f"with {self._words(trial)}{where}, {f'{_OUT_OF_BOUNDS}: ' * is_guarded}{answer.reason}"

    def _words(self, trial: _Trial) -> str:
        return wording.count(trial.threads, "thread") if trial.threads else trial.variation.words

    def _is_right(self, sizes: Sizes) -> bool:
        return self._check(_Trial(sizes)).status == "ok"

    def _case_of(self, trial: _Trial) -> Case | None:
        case = self._resizer.case_at(trial.sizes, trial.fill)
        variation = None if trial.variation.family == "sizes" else str(trial.variation)
        return case and replace(
            case, variation=variation, threads=trial.threads or case.threads, dtype=trial.dtype or case.dtype
        )

    def _check(
        self, trial: _Trial, question: Question = "check", again: bool = False, alone: bool = False
    ) -> Answer:
        if not (case := self._case_of(trial)):
            return Answer("unsupported")
        return self._ask(case, question, alone=alone) if again or alone else self._answer(case, question)

    def _probe(self, case: Case, limit: int) -> str | None:
        return self._answer(case, "probe", limit).checksum or None

    def _answer(self, case: Case, question: Question = "check", limit: int = 0) -> Answer:
        key = digest([self._kernel, case.params, case.variation, case.axes, case.code.call, question, limit])
        if key not in self._answers:
            self._answers[key] = self._shared.get(key) or self._ask(case, question, limit)
            self._spent_s += self._answers[key].cpu_s
        return self._answers[key]
