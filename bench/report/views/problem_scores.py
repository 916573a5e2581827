"""KernelBench's summary of solutions: the share that is right, and right and faster by a factor (fast_p)."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

from bench import wording
from bench.catalog.axes import non_default_axes
from bench.catalog.ops.model import BASELINE
from bench.grouping import group_by
from bench.records import Result
from bench.serialisation import Json

FACTORS = (0.5, 0.8, 1.0, 1.5, 2.0)  # those that KernelBench reports


@dataclass(frozen=True)
class ProblemScore:
    """Of one suite's problems, on one value of each axis. Each problem counts alike."""

    suite: str
    axes: Json
    problems: int
    solutions: int
    unsolved: int  # problems with no solution, which count as not right
    unchecked: int  # solutions that could not be checked, which do too
    right: float
    fast_p: dict[str, float]  # by the factor; empty if nothing was timed

    def __str__(self) -> str:
        axes = [f"threads={v}" if name == "threads" else v for name, v in non_default_axes(self.axes).items()]
        counts = [wording.count(self.problems, "problem"), wording.count(self.solutions, "solution")]
        counts += [f"{self.unchecked:,} unchecked"] * bool(self.unchecked)
        counts += [f"{wording.count(self.unsolved, 'problem')} with none"] * bool(self.unsolved)
        text = f"{' '.join([self.suite, *axes])} ({', '.join(counts)}): {self.right:.0%} right"
        shares = ", ".join(f"fast_{factor} {share:.0%}" for factor, share in self.fast_p.items())
        return f"{text}; {shares}" if shares else text


def problem_scores(results: Iterable[Result]) -> list[ProblemScore]:
    rivals = [result for result in results if result.case.op == "problem" and result.case.rival]
    models = {result.case.id for result in rivals if result.case.rival == BASELINE}
    groups = group_by(rivals, lambda result: (result.case.suite, *result.case.axes.values())).values()
    return [
        _score(group, models)
        for group in groups
        if any(result.case.id not in models and result.status != "unsupported" for result in group)
    ]


def _score(results: Sequence[Result], models: set[str]) -> ProblemScore:
    rows = group_by(results, lambda result: result.case.row).values()
    attempts = [[result for result in row if result.case.id not in models] for row in rows]

    def share(counts: Callable[[Result], bool]) -> float:
        return fmean(fmean(r.status == "ok" and counts(r) for r in own) if own else 0.0 for own in attempts)

    def share_faster(factor: float) -> float:
        """The whole interval must lie above the factor, or a copy of the model would count half the time."""
        return share(
            lambda r: bool(r.ranking and r.ranking.baseline_id in models and r.ranking.speedup_low > factor)
        )

    is_timed = any(result.timing for result in results)
    return ProblemScore(
        results[0].case.suite,
        results[0].case.axes,
        problems=len(attempts),
        solutions=sum(map(len, attempts)),
        unsolved=attempts.count([]),
        unchecked=sum(result.status == "unchecked" for own in attempts for result in own),
        right=share(lambda result: True),
        fast_p={f"{factor:g}": share_faster(factor) for factor in FACTORS if is_timed},
    )
