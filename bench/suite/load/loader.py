"""Finds suites by file, folder or built-in name, and loads their cases."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bench import wording
from bench.catalog import parsers
from bench.catalog.axes import AXES, parse_axis
from bench.catalog.ops import OPS
from bench.catalog.parsers import Invalid, within
from bench.errors import BenchError, NothingToMeasure, explaining_os_errors, reraising
from bench.paths import each_path, files_below, resolved
from bench.records import Case, Locations
from bench.serialisation import Json
from bench.suite.built_in_suites import BUILT_IN, built_in_names
from bench.suite.formats.benchdnn_lists import benchmarks_of
from bench.suite.formats.problems import problem_benchmarks
from bench.suite.load.code_keys import CPP_KEYS, FUNCTION_KEYS
from bench.suite.load.expansion import Expansion
from bench.suite.load.matrix_variables import variables
from bench.suite.load.referenced_files import ReferencedFiles
from bench.suite.load.suite_keys import Benchmark, validate
from bench.suite.load.yaml_document import YamlDocument
from bench.suite.selection import parse_selection

MAX_CASES = 100_000  # about seven hours of running
MAX_PARAMETER_VALUES = 10_000_000  # in the parameters of all points: 100 for each of MAX_CASES
OVERRIDES = dict.fromkeys((*AXES, "shrink"))  # what a command may set for all its cases
SUFFIXES = (".yaml", ".yml")

Adapter = Callable[[Benchmark, ReferencedFiles], Iterator[Benchmark]]


def load_cases(
    suites: Iterable[Locations], select: str | None = None, axes: Mapping[str, Any] | None = None
) -> list[Case]:
    """The cases that `select` matches. Each value in `axes` that is not None replaces the suites' own."""
    selected = parse_selection(select or "")
    return selected.among(cases_in(_documents(suites), axes))


def cases_in(documents: Iterable[YamlDocument], axes: Mapping[str, Any] | None = None) -> list[Case]:
    origins: dict[str, tuple[YamlDocument, int]] = {}
    cases = []
    for case, document, index in _cases(documents, axes, _listed):
        if case.id in origins:
            raise document.error(("benchmarks", index), _duplicate_id_message(case, *origins[case.id]))
        origins[case.id] = document, index
        cases.append(case)
    return cases


def require_cases(
    suites: Iterable[Locations], select: str | None, axes: Mapping[str, Any] | None
) -> list[Case]:
    """As `load_cases`, for a job that cannot do without a case."""
    if not (cases := load_cases(suites, select, axes)):
        raise NothingToMeasure("no case is selected")
    return cases


def load_templates(
    suites: Iterable[Locations],
    select: str | None,
    axes: Mapping[str, Any] | None,
    params_for: Callable[[str], Json],
) -> list[Case]:
    """The cases of the suites' built-in ops, with parameters from `params_for` in place of their own."""

    def as_templates(benchmark: Benchmark, files: ReferencedFiles) -> Iterator[Benchmark]:
        for each in _listed(benchmark, files):
            if OPS[str(each.op)].built_in:
                kept = [getattr(each, key, None) for key in (*AXES, *FUNCTION_KEYS, *CPP_KEYS)]
                kept += [rival.model_dump() for rival in each.rivals.values()]
                used = {name for name, _ in variables(kept)}
                matrix = {k: row for k, row in each.matrix.items() if k in used or parsers.key(k) in AXES}
                cleared: Json = {"exclude": [], "expect": [], "raises": None}
                yield each.model_copy(
                    update={"params": params_for(str(each.op)), "matrix": matrix, **cleared}
                )

    selected = parse_selection(select or "")
    return selected.among([case for case, _, _ in _cases(_documents(suites), axes, as_templates)])


def _listed(benchmark: Benchmark, files: ReferencedFiles) -> Iterator[Benchmark]:
    """The benchmarks that one entry of a suite stands for."""
    if benchmark.op == "problem":
        return problem_benchmarks(benchmark, files)
    for key in filter(lambda key: getattr(benchmark, key), ("problem", "solution")):
        raise Invalid(f"`{key}` is for `op: problem`", key)
    return benchmarks_of(benchmark, files)


def _cases(
    documents: Iterable[YamlDocument], axes: Mapping[str, Any] | None, adapt: Adapter
) -> Iterator[tuple[Case, YamlDocument, int]]:
    """Each case, with its file and its benchmark's index. The limits are checked before any case is made."""
    expansions, overrides = [], axis_overrides(axes or {})
    cases = values = 0
    for document in documents:
        for index, expansion in _expansions(document, overrides, adapt):
            if (cases := cases + expansion.size) > MAX_CASES:
                message = f"with this benchmark there are more than the limit of {MAX_CASES:,} cases"
                raise document.error(("benchmarks", index), message)
            if (values := values + expansion.parameter_values()) > MAX_PARAMETER_VALUES:
                message = f"parameters expand to more than the limit of {MAX_PARAMETER_VALUES:,} values"
                raise document.error(("benchmarks", index), message)
            expansions.append((document, index, expansion))
    for document, index, expansion in expansions:
        with _errors_at(document, "benchmarks", index):
            yield from ((case, document, index) for case in expansion.cases())


def axis_overrides(axes: Mapping[str, Any]) -> Json:
    with reraising(Invalid, BenchError):
        given = {
            name: value for name, value in parsers.keys(axes, OVERRIDES, "axis").items() if value is not None
        }
        return {
            name: parse_shrink(value) if name == "shrink" else parse_axis(name, value)
            for name, value in given.items()
        }


def parse_shrink(value: Any) -> list[int]:
    """The elements that `--shrink` allows a tensor, in a list as the values of an axis are."""
    (text,) = map(str, value[-1:] if isinstance(value, list) and value else [value])
    found = re.fullmatch(r"(\d{1,18}(?:\.\d+)?(?:e\d\d?)?)([kmg]?)", text.strip().lower())
    if not found or (limit := round(float(found[1]) * {"": 1, "k": 1e3, "m": 1e6, "g": 1e9}[found[2]])) < 1:
        raise Invalid(f"--shrink takes a number of elements, such as 1000000, 1e6 or 1M, not {text!r}")
    return [limit]


def _documents(suites: Iterable[Locations]) -> Iterator[YamlDocument]:
    with explaining_os_errors("read"):
        files = {resolved(path): path for suite in each_path(suites) for path in _files(suite)}
    if not files:
        raise BenchError(f"name a suite: a file, a folder, or one of {', '.join(built_in_names())}")
    yield from map(YamlDocument, files.values())


def _files(given: Path) -> list[Path]:
    if given.is_dir():
        if inside := [p for p in files_below(given, hidden_folders=False) if p.suffix.lower() in SUFFIXES]:
            return inside
    elif given.exists():
        return [given]
    if (name := str(given).lower().replace("-", "_")) in built_in_names():
        return [BUILT_IN / f"{name}.yaml"]
    if given.is_dir():
        raise BenchError(f"the folder {given} holds no .yaml file")
    beside = sorted(str(path) for path in given.parent.glob("*") if path.suffix.lower() in SUFFIXES)
    # The name may lack its suffix.
    intended = next((name for name in beside if Path(name).stem == given.name), given)
    raise BenchError(f"no suite {given}{wording.suggestion(intended, [*built_in_names(), *beside])}")


def _expansions(document: YamlDocument, overrides: Json, adapt: Adapter) -> Iterator[tuple[int, Expansion]]:
    suite = validate(document)
    suite = suite.model_copy(update={"suite": suite.suite or document.path.stem})
    with _errors_at(document, "defaults"):
        for name, value in suite.defaults.model_dump(by_alias=True, exclude_none=True).items():
            if name in AXES:
                with within(name):
                    parse_axis(name, value)
    files = ReferencedFiles(document.path.parent.resolve())
    for index, benchmark in enumerate(suite.benchmarks):
        with _errors_at(document, "benchmarks", index):
            expansions = [Expansion(each, suite, files, overrides) for each in adapt(benchmark, files)]
        yield from ((index, expansion) for expansion in expansions)


@contextmanager
def _errors_at(document: YamlDocument, *path: str | int) -> Iterator[None]:
    """Turns an `Invalid` that is raised under `path` into an error with the file and line."""
    try:
        yield
    except Invalid as error:
        raise document.error((*path, *error.path), str(error)) from None


def _duplicate_id_message(case: Case, document: YamlDocument, index: int) -> str:
    first = f"{document.path}:{document.line(('benchmarks', index))}"
    return (
        f"two cases have the same id, {case.id}: {case.name} {case.label} on {case.backend} is also at "
        f"{first}; remove the repeat, or give it another name"
    )
