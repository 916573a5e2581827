"""`bench bisect`: finds the first build that differs from a good one, by comparing builds with that one."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from bench import wording
from bench.commands import options
from bench.commands.comparing import refs
from bench.commands.comparing.pairing import Pairing, pair_builds
from bench.commands.measuring.measurement import measure
from bench.commands.options import Option
from bench.commands.terminal.progress import watching
from bench.errors import BenchError
from bench.plans.comparison import TimingPairs, comparison_plan
from bench.records import DEFAULT_THRESHOLD, Result
from bench.report.text import output
from bench.runner.builds.git import Commit, Repository
from bench.runner.builds.sides import BASE, HEAD, BuildChoice, SideError, launch_side
from bench.runner.work import Work
from bench.suite.load.loader import require_cases

SoughtChange = Literal["slower", "faster", "broken"]
Answer = Literal["good", "bad", "skip"]
EXIT_OF = {"good": 0, "bad": 1, "skip": 125}  # as `git bisect run` reads them


@dataclass(frozen=True)
class BisectStep:
    build: str
    answer: Answer
    why: str
    results: tuple[Result, ...] = ()


def command(
    *suites: options.Suites,
    good: Annotated[
        str | None, Option("The good build: an interpreter, its environment or a snapshot.", "BUILD")
    ],
    good_root: Annotated[Path | None, Option("A copy of the suite's folder with good kernels.", "DIR")],
    good_ref: Annotated[str | None, Option("A good commit. Those after it are searched.", "REF")],
    bad_ref: Annotated[str | None, Option("The last commit to search. By default the working tree.", "REF")],
    build: Annotated[
        Sequence[str],
        Option(
            "A build to test; bench's own by default. To search, give several, oldest first. "
            "With --good-ref: the shell command that builds a commit.",
            "BUILD",
        ),
    ],
    find: Annotated[SoughtChange, Option("The verdict that makes a build bad.")] = "slower",
    threshold: options.Threshold = DEFAULT_THRESHOLD,
    budget: options.Budget,
    select: options.Select,
    axes: options.Axes,
    as_json: options.AsJson = False,
) -> int:
    refs.check_options(good_ref, None, "--good-ref", good=good, good_root=good_root)
    if not (good or good_root or good_ref or build) or (bad_ref and not good_ref):
        raise BenchError("name the good build with --good or --good-root, or the good commit with --good-ref")
    if good_ref and len(build) > 1:
        raise BenchError("with --good-ref, --build is one command; join several with &&")
    options.check_threshold(threshold)
    options.check_budget(budget)
    cases = require_cases(suites, select, axes)
    steps: list[BisectStep] = []

    def test(name: str, pair: Callable[[], Pairing]) -> Answer:
        try:
            paired = pair()
            work = Work(comparison_plan(paired.pairs, TimingPairs(threshold, budget)), paired.builds)
            found = measure(work, [each.head for each in paired.pairs], watch, data_of=cases)
            step = BisectStep(name, *judge(found, find), found)
        except SideError as error:
            if error.side == BASE:
                raise BenchError(f"the good build cannot be used: {error}") from error
            step = BisectStep(name, "skip", str(error))
        if not steps:  # later steps need only the cases that show the change
            showing = {r.case.id for r in step.results if r.verdict and r.verdict.verdict == find}
            cases[:] = [case for case in cases if case.id in showing]  # a result's has that commit's code
        steps.append(step)
        output.say(f"{step.build}: {step.answer}. {step.why}")
        return step.answer

    def pair_with(build: str | None) -> Pairing:
        return Pairing([BuildChoice(good), BuildChoice(build)], pair_builds(cases, good_root, None))

    with ExitStack() as stack:
        if good_ref:
            found = stack.enter_context(refs.open_refs(suites, axes, cases, build[0] if build else None))
            base, commits = _commits(found.repository, good_ref, bad_ref)
            pair = partial(found.pair, cases, [BuildChoice()] * 2, base)
            candidates = [(str(each or "the working tree"), partial(pair, each)) for each in commits]
        else:
            if len(build) > 1:  # a mistyped name must not pass for a broken build, half an hour in
                for side, name in ((BASE, good), *((HEAD, name) for name in build)):
                    launch_side(side, BuildChoice(name))
            builds: Sequence[str | None] = build or [None]
            candidates = [(each or "this build", partial(pair_with, each)) for each in builds]
        watch = stack.enter_context(watching())
        suspects = [candidates[at][0] for at in search(len(candidates), lambda at: test(*candidates[at]))]
    _print(steps, suspects, as_json)
    return EXIT_OF["skip" if len(suspects) > 1 else steps[0].answer]


def _commits(repository: Repository, good: str, bad: str | None) -> tuple[Commit, list[Commit | None]]:
    """The base, and the commits to test, oldest first. None is the working tree."""
    base = repository.merge_base(good, bad or "HEAD")
    if repository.is_bisecting and not bad:  # git does the search
        return base, [None]
    commits = repository.commits_after(base, bad or "HEAD")
    if bad and not commits:
        raise BenchError(f"{bad} has no commit that {good} lacks")
    return base, [*commits, *[None] * (not bad and (repository.is_dirty or not commits))]


def _print(steps: Sequence[BisectStep], suspects: Sequence[str], as_json: bool) -> None:
    """`suspects` has the first bad build; several if some were skipped; none if the last is not bad."""
    first_bad = suspects[0] if len(suspects) == 1 else None
    if as_json:
        listed = [{**vars(step), "results": [result.public() for result in step.results]} for step in steps]
        output.print_json({"first_bad": first_bad, "suspects": suspects, "steps": listed})
    elif len(suspects) > 1:
        print(wording.printable(f"The first bad build is one of: {', '.join(suspects)}"))
    elif len(steps) > 1:
        print(wording.printable(f"The first bad build is {first_bad}"))
    else:
        print(steps[0].answer)


def search(count: int, test: Callable[[int], Answer]) -> range:
    """The indices at which the first bad build may be. The last is tested first, and must be bad."""
    if test(count - 1) != "bad":
        return range(0)
    good, bad, skipped = -1, count - 1, set()
    while untested := [index for index in range(good + 1, bad) if index not in skipped]:
        middle = untested[len(untested) // 2]
        match test(middle):
            case "good":
                good = middle
            case "bad":
                bad = middle
            case "skip":
                skipped.add(middle)
    return range(good + 1, bad + 1)


def judge(results: Sequence[Result], find: SoughtChange) -> tuple[Answer, str]:
    """A build is good only if each case that could have shown the change is known not to show it."""
    verdicts = [(result.case, result.verdict) for result in results if result.verdict]
    for case, verdict in verdicts:
        if verdict.verdict == find:
            how = f"{verdict.ratio:.2f}x" if verdict.ratio else verdict.explanation
            return "bad", f"{case.name} {case.label} is {find}: {how}"
    comparable = [(case, verdict) for case, verdict in verdicts if verdict.base_status == "ok"]
    if find != "broken":
        for case, verdict in comparable:
            if verdict.verdict in ("broken", "inconclusive"):
                return "skip", f"{case.name} {case.label} is {verdict.verdict}: {verdict.explanation}"
        comparable = [(case, verdict) for case, verdict in comparable if verdict.ratio]
    if comparable:
        return "good", f"no case is {find}"
    why = next((f": {verdict.explanation}" for _, verdict in verdicts if verdict.explanation), "")
    return "skip", f"no case could be compared{why}"
