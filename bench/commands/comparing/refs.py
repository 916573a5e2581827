"""The sides of a comparison with a commit: each has its own copy of the repository, and its own code."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from bench.commands.comparing.pairing import Pairing, judged_by_base
from bench.errors import BenchError
from bench.paths import each_path, resolved, with_home
from bench.records import Case, Code, Locations, resolve_path
from bench.report.text import output
from bench.runner.builds.checkouts import Checkouts, open_checkouts
from bench.runner.builds.git import Commit, Repository
from bench.runner.builds.sides import BASE, HEAD, BuildChoice, ProjectCopy
from bench.serialisation import digest, file_digest
from bench.suite.built_in_suites import BUILT_IN
from bench.suite.load.loader import load_cases


@dataclass(frozen=True)
class Refs:
    checkouts: Checkouts
    suites: Sequence[Path]
    axes: Mapping[str, Any] | None

    @property
    def repository(self) -> Repository:
        return self.checkouts.repository

    def pair(
        self, cases: Sequence[Case], builds: Sequence[BuildChoice], base: Commit, head: Commit | None = None
    ) -> Pairing:
        """With no `head`, that is the working tree."""
        builds = [
            self.checkouts.side(BASE, builds[BASE], base),
            self.checkouts.side(HEAD, builds[HEAD], head),
        ]
        before, listed = self._cases_in(builds[BASE], cases)
        after = self._cases_in(builds[HEAD], cases)[0] if head else cases
        return Pairing(builds, list(map(judged_by_base, before, after)), listed=listed, base_commit=base.hash)

    def _cases_in(self, side: BuildChoice, cases: Sequence[Case]) -> tuple[list[Case], frozenset[str]]:
        """The cases with a commit's code, and the ids of those that its own suites list.

        Its own suites say what the code is, since a branch may rename a function, or change a flag.
        """
        copy = side.project
        assert copy
        ids, known = {case.id for case in cases}, list(self._listed_in(copy))
        codes = {case.id: case.code for case in known}
        unmatched = [case for case in known if case.id not in ids]
        counts = Counter(map(_without_code, unmatched))
        codes |= {key: case.code for case in unmatched if counts[key := _without_code(case)] == 1}
        listed = {c.id: code for c in cases if (code := codes.get(c.id) or codes.get(_without_code(c)))}

        @cache
        def digest_of(path: Path) -> str:
            return file_digest(path) if path.is_file() else ""  # the gate says that it is missing

        def moved(code: Code) -> Code:
            root = copy.own(resolved(Path(code.root)))
            files = {name: digest_of(resolve_path(root, name)) for name in code.files}
            return replace(code, root=str(root), files=files)

        return [replace(c, code=listed.get(c.id) or moved(c.code)) for c in cases], frozenset(listed)

    def _listed_in(self, copy: ProjectCopy) -> Iterator[Case]:
        for suite in self.suites:
            own = copy.own(resolved(path)) if (path := with_home(suite)).exists() else suite
            with suppress(BenchError):  # the working tree's suite then names the code
                yield from load_cases([own], None, self.axes)


def _without_code(case: Case) -> str:
    return digest([case.row, case.contender, case.matrix, case.variation])


@contextmanager
def open_refs(
    suites: Sequence[Locations], axes: Mapping[str, Any] | None, cases: Sequence[Case], build: str | None
) -> Iterator[Refs]:
    folders = [resolved(Path(root)) for root in dict.fromkeys(case.code.root for case in cases) if root]
    folders = [folder for folder in folders if not folder.is_relative_to(BUILT_IN)]
    repository, *others = dict.fromkeys(map(Repository.around, folders or [Path.cwd()]))
    if others:
        raise BenchError(f"the suites lie in two repositories, {repository.top} and {others[0].top}")
    with open_checkouts(repository, build, folders, output.say) as checkouts:
        yield Refs(checkouts, list(each_path(suites)), axes)


@contextmanager
def against_ref(
    suites: Sequence[Locations],
    axes: Mapping[str, Any] | None,
    cases: Sequence[Case],
    builds: Sequence[BuildChoice],
    ref: str,
    build: str | None,
) -> Iterator[Pairing]:
    with open_refs(suites, axes, cases, build) as refs:
        base = refs.repository.merge_base(ref)
        sentence = f"The base is commit {base}, the merge base with {ref}. The head is the working tree."
        yield replace(refs.pair(cases, builds, base), sentences=[sentence])


def check_options(ref: str | None, build: str | None, flag: str = "--base-ref", **others: object) -> None:
    """`others` are the options that cannot go with a ref."""
    if build and ref is None:
        raise BenchError(f"--build builds a commit and the working tree, so it needs {flag}")
    if ref is not None and not ref.strip():
        raise BenchError(f"{flag} is empty; name a branch, a tag or a commit")
    for name, value in others.items():
        if ref and value:
            raise BenchError(f"{flag} cannot be used with --{name.replace('_', '-')}")
