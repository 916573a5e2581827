"""Pairs the cases of a comparison: each with itself on another side, or each rival with the first."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

from bench import wording
from bench.catalog.axes import AXES
from bench.errors import BenchError
from bench.paths import resolved, with_home
from bench.records import Case, Code, Location, across_keys, resolve_path
from bench.runner.builds.sides import BuildChoice
from bench.serialisation import digest, file_digest
from bench.suite.load.code_keys import ROW_AXES

MAX_NAMED = 5  # cases in one sentence


class Pair(NamedTuple):
    """A group of two sides. Its result is filed under the head's case."""

    base: Case
    head: Case


@dataclass(frozen=True)
class Pairing:
    builds: Sequence[BuildChoice]  # the base's and the head's
    pairs: Sequence[Pair]
    sentences: Sequence[str] = ()  # that say what the sides are
    # Only if the base is a commit.
    base_commit: str | None = None
    listed: frozenset[str] | None = None  # the ids of the cases that its own suites have


def across_text(across: str | Sequence[str] | None, has_base: bool) -> str | None:
    """The keys of `--across`, as they are stored."""
    text = ",".join(across_keys(across if isinstance(across, str) else ",".join(across or ()))) or None
    if text and has_base:
        raise BenchError("--across compares within one build, so use --head options and no --base ones")
    return text


def pair_sides(
    cases: Sequence[Case],
    builds: Sequence[BuildChoice],
    base_root: Location | None,
    head_root: Location | None,
    across: str | None,
) -> Pairing:
    if not across:
        return Pairing(builds, pair_builds(cases, base_root, head_root))
    rivals = [pair.head for pair in pair_builds(cases, head_root, head_root)]
    pairs = pair_rivals(rivals, across)
    return Pairing([builds[-1]] * 2, pairs, list(describe_rivals(rivals, pairs, across)))


def pair_builds(cases: Sequence[Case], base_root: Location | None, head_root: Location | None) -> list[Pair]:
    """A root stands in for the suite's folder, as the place of that side's kernels."""
    to_base, to_head = move_to_root(base_root, "base"), move_to_root(head_root, "head")
    return [judged_by_base(to_base(case), to_head(case)) for case in cases]


def judged_by_base(base: Case, head: Case) -> Pair:
    """Two copies of a kernel have one reference, so that no edit to it, or to its build, hides a fault."""
    if base.code.root == head.code.root or _right_answer(base.code) != _right_answer(head.code):
        return Pair(base, head)
    root, key = base.code.root, base.code.reference_key
    return Pair(*(replace(c, code=replace(c.code, judged_by=root, judged_as=key)) for c in (base, head)))


def _right_answer(code: Code) -> object:
    """What a suite says of it. Of a tuned call, the base's vote chooses the configuration."""
    return code.reference, code.canonical, bool(code.panel) or code.kwargs_of_reference


def pair_rivals(cases: Sequence[Case], across: str) -> list[Pair]:
    """Cases that differ only in these axes or matrix keys, each against the first of them.

    A case that `exclude` or `rivals` left with no such first is set against the first in another backend
    or mode.
    """
    keys = across_keys(across)
    known = [*AXES, *dict.fromkeys(key for case in cases for key in case.choices if key not in AXES)]
    for key in keys:
        if key not in known:
            raise BenchError(f"--across: no axis or matrix key {key!r}{wording.suggestion(key, known)}")
    firsts = _firsts(cases, keys, keys)
    leaders = _firsts(cases, keys, [*keys, *ROW_AXES])
    pairs = []
    for case in cases:
        base = firsts.get(case.id, case)
        if base is case:
            base = leaders.get(case.id, case)
        if _values(base, keys) != _values(case, keys):
            pairs.append(Pair(base, case))
    if not pairs:
        raise BenchError(f"--across {across}: no selected benchmark has two values of it")
    return pairs


def describe_rivals(cases: Sequence[Case], pairs: Sequence[Pair], across: str) -> Iterator[str]:
    """Sentences that say what the bases are, what else differs, and which cases are left out."""
    keys = across_keys(across)
    bases = dict.fromkeys(" ".join(map(str, _values(pair.base, keys))) for pair in pairs)
    yield f"Base is the first {' and '.join(keys)} of each benchmark: {', '.join(bases)}."
    for axis in (axis for axis in ROW_AXES if axis not in keys):
        if unlike := [head for base, head in pairs if base.axes[axis] != head.axes[axis]]:
            yield f"The base also has another {axis} for {_names(unlike)}, as it has no case in the same one."
    compared = {case.id for pair in pairs for case in pair}
    if left := [case for case in cases if case.id not in compared]:
        wider = ",".join(dict.fromkeys([*keys, *ROW_AXES]))
        advice = f" `--across {wider}` compares more." if _shares_a_row(left, cases) else ""
        yield f"Not compared, as no other case differs in {' or '.join(keys)} alone: {_names(left)}.{advice}"


def _firsts(cases: Sequence[Case], keys: Sequence[str], free: Sequence[str]) -> dict[str, Case]:
    """For each case that has one of the keys, the first that differs from it only in the `free` ones."""
    groups: dict[str, dict[str, Case]] = {}
    firsts = {}
    for case in cases:
        if not any(key in case.choices for key in keys):
            continue
        fixed = {key: value for key, value in case.choices.items() if key not in free}
        # A matrix key may itself be a parameter, so parameters cannot tell its rivals apart.
        call = set(keys) <= set(AXES) and (case.params, case.code.call)
        same, value = digest([case.suite, case.name, case.op, fixed, call]), digest(_values(case, free))
        if same not in groups or value in groups[same]:  # a value comes again in a benchmark of the same name
            groups[same] = {}
        groups[same][value] = case
        firsts[case.id] = next(iter(groups[same].values()))
    return firsts


def _values(case: Case, keys: Sequence[str]) -> list[object]:
    return [case.choices[key] for key in keys if key in case.choices]


def _shares_a_row(some: Sequence[Case], cases: Sequence[Case]) -> bool:
    rows = Counter(case.row for case in cases)
    return any(rows[case.row] > 1 for case in some)


def _names(cases: Sequence[Case]) -> str:
    names = [" ".join(filter(None, (case.name, case.variant, case.backend))) for case in cases[:MAX_NAMED]]
    return "; ".join(names) + (f" and {len(cases) - MAX_NAMED:,} more" if len(cases) > MAX_NAMED else "")


def move_to_root(given: Location | None, side: str) -> Callable[[Case], Case]:
    """A function that gives a case with its kernels in this folder. With no folder, it changes nothing."""
    if given is None:
        return lambda case: case
    if not (root := resolved(with_home(given))).is_dir():
        raise BenchError(f"the {side}'s root: there is no folder {given}")

    @cache
    def digest_of(name: str) -> str:
        path = resolve_path(root, name)
        try:
            return file_digest(path)
        except OSError as error:
            raise BenchError(
                f"the {side}'s root: cannot read {path}: {error.strerror}. "
                "The folder must hold the files that the suite names, at the same relative paths."
            ) from error

    def move(case: Case) -> Case:
        files = {name: digest_of(name) for name in case.code.files}
        return replace(case, code=replace(case.code, root=str(root), files=files))

    return move
