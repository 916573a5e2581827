"""The `problem` and `solution` keys, which make a benchmark of each problem. No file is run to find them."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from bench.catalog.ops.model import BASELINE
from bench.catalog.parsers import Invalid, within
from bench.paths import files_below
from bench.suite.load.referenced_files import ReferencedFiles
from bench.suite.load.suite_keys import Benchmark, RivalSection

_OWN_CODE_KEYS = "call", "reference", "setup", "canonical", "rivals", "tune", "args", "kwargs", "shapes"
_MODEL, _SOLUTION = (
    re.compile(rb"^(class\s+%b\b|%b\s*=)" % (name, name), re.M) for name in (b"Model", b"ModelNew")
)
_SAMPLE = re.compile(
    r"level_(\d+)_problem_(\d+)_sample_\d+_kernel"
)  # as KernelBench stores what is generated


def problem_benchmarks(benchmark: Benchmark, files: ReferencedFiles) -> Iterator[Benchmark]:
    """The problem's own model is the reference and the baseline, and each solution is its rival."""
    if benchmark.problem is None:
        raise Invalid("`op: problem` needs a `problem`, which is a Python file or a folder of them")
    for key in filter(lambda key: getattr(benchmark, key), _OWN_CODE_KEYS):
        raise Invalid(f"`op: problem` takes no `{key}`: its files have the model and the inputs", key)
    with within("problem"):
        given = _normalised(benchmark.problem)
        problems = _problems(given, files)
    with within("solution"):
        solutions = _solutions(benchmark.solution, given, problems, files)
    for problem in problems:
        model = _escaped(f"{problem}:Model")
        calls = {name: _escaped(f"{file}:ModelNew") for name, file in solutions[problem].items()}
        rivals = {name: RivalSection(call=call) for name, call in {BASELINE: model, **calls}.items()}
        name = benchmark.name if problem == given else f"{benchmark.name}/{_stem(problem, given)}"
        changes = {
            "name": name,
            "call": model,
            "reference": model,
            "rivals": rivals if benchmark.solution else {},
        }
        yield benchmark.model_copy(update=changes)


def _normalised(name: str) -> PurePosixPath:
    return PurePosixPath(posixpath.normpath(name.replace("\\", "/")))


def _escaped(text: str) -> str:
    return f"${text}" if text.startswith("$") else text


def _stem(file: PurePosixPath, folder: PurePosixPath) -> str:
    return str(file.relative_to(folder).with_suffix(""))


def _python_files(given: PurePosixPath, files: ReferencedFiles) -> list[PurePosixPath]:
    """The file itself, or those below a folder, with 2 before 10."""
    if not (folder := files.locate(str(given))).is_dir():
        files.digest(str(given))
        if given.suffix.lower() != ".py":
            raise Invalid(f"expected a Python file or a folder, not {given}")
        return [given]
    below = (path for path in files_below(folder, hidden_folders=False) if path.suffix.lower() == ".py")
    names = [path.relative_to(folder).as_posix() for path in below]
    return [given / name for name in sorted(names, key=lambda n: re.sub(r"\d+", lambda d: d[0].zfill(9), n))]


def _defines(pattern: re.Pattern[bytes], file: PurePosixPath, files: ReferencedFiles) -> bool:
    files.digest(str(file))  # which explains why it cannot be read
    return bool(pattern.search(files.find(str(file)).read_bytes().removeprefix(b"\xef\xbb\xbf")))


def _problems(given: PurePosixPath, files: ReferencedFiles) -> list[PurePosixPath]:
    found = _python_files(given, files)
    if found != [given]:
        found = [f for f in found if _defines(_MODEL, f, files) and not _defines(_SOLUTION, f, files)]
    if not found:
        raise Invalid(f"no Python file in {given} defines a class Model, and no ModelNew")
    return found


def _solutions(
    named: Sequence[str], folder: PurePosixPath, problems: list[PurePosixPath], files: ReferencedFiles
) -> dict[PurePosixPath, dict[str, PurePosixPath]]:
    """Each problem's solutions, by their names as rivals."""
    stems = {problem: problem.stem if problem == folder else _stem(problem, folder) for problem in problems}
    found: dict[PurePosixPath, dict[PurePosixPath, None]] = {problem: {} for problem in problems}
    for given in map(_normalised, named):
        owners = {}
        for file in _python_files(given, files):
            if file == given and problems == [folder]:
                owners[file] = folder
            elif file not in problems and (owner := _owner(file, given, stems)):
                owners[file] = owner
        if not owners:
            example = f"{stems[problems[0]]}.py or {stems[problems[0]]}_fast.py"
            raise Invalid(f"{given} has no solution that is named after a problem, as in {example}")
        for file, owner in owners.items():
            found[owner][file] = None
    return {problem: _by_name(list(own)) for problem, own in found.items()}


def _owner(
    file: PurePosixPath, given: PurePosixPath, stems: dict[PurePosixPath, str]
) -> PurePosixPath | None:
    """The problem with the longest name that this file's starts with, or with the number that it gives."""
    if sample := _SAMPLE.fullmatch(file.stem):
        level, number = sample.groups()
        numbered = (problem for problem in stems if problem.stem.partition("_")[0] == number)
        in_level = (p for p in numbered if re.findall(r"level_?(\d+)", p.parent.name) in ([], [level]))
        return next(in_level, None)
    own = file.stem if file == given else _stem(file, given)
    named = [p for p, stem in stems.items() if own.startswith(stem) and not own[len(stem) :][:1].isalnum()]
    return max(named, key=lambda problem: len(stems[problem]), default=None)


def _by_name(solutions: list[PurePosixPath]) -> dict[str, PurePosixPath]:
    if len(solutions) == 1:
        return {"solution": solutions[0]}
    by_stem = {file.stem: file for file in solutions}
    is_distinct = len(by_stem) == len(solutions) and BASELINE not in by_stem
    return by_stem if is_distinct else {str(file): file for file in solutions}
