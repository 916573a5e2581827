"""The `shapes` key, which makes a benchmark of each problem in a benchdnn list.

An option in the list that changes which problems run is applied or refused.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import count
from pathlib import PurePosixPath

from bench import wording
from bench.catalog import parsers
from bench.catalog.ops import OPS
from bench.catalog.parsers import Invalid, within
from bench.errors import UnreadableInput, reraising
from bench.paths import decoded, read_content
from bench.serialisation import digest
from bench.suite.formats.benchdnn import BenchdnnProblem, problems_of
from bench.suite.load.referenced_files import ReferencedFiles
from bench.suite.load.suite_keys import Benchmark

MAX_NESTING = 16  # of lists that include lists; oneDNN's go three deep
MAX_PROBLEMS = 100_000  # as many as a suite may have cases
MAX_WORDS = 3 * MAX_PROBLEMS  # lists that include each other many times can be long and yield nothing
MAX_STARS = 3  # inside a pattern: each multiplies the time of a search by the descriptor's length

_APPLIED = "--alg", "--batch", "--match", "--mb", "--reset"
_DRIVERS = "--conv", "--deconv", "--pool", "--ip"
# Data types, layouts, passes, implementations and benchdnn's own way of measuring. A suite's axes set these.
_IGNORED = (
    "--dt --cfg --bia-dt --bia_dt --dir --tag --stag --wtag --dtag --strides --impl "
    "--skip-impl --global-impl --global-skip-impl --allow-enum-tags-only --allow-unimpl --buffer-prefix "
    "--canonical --check-ref-impl --cold-cache --cpu-isa-hints --ctx-exe --ctx-init --engine "
    "--execution-mode --fast-ref --fast-ref-gpu --fix-times-per-prb --max-ms-per-prb --mem-check "
    "--memory-kind --mode --mode-modifier --num-streams --perf-template --repeats-per-prb "
    "--stream-kind --summary --verbose"
)
_OTHER_DRIVERS = (
    "--binary --bnorm --brgemm --concat --eltwise --gnorm --graph --lnorm --lrn --matmul --prelu "
    "--reduction --reorder --resampling --rnn --sdpa --shuffle --softmax --sum --zeropad"
)
# benchdnn takes a pattern as POSIX's basic kind on Linux, and as ECMAScript's on Windows. These differ.
_NOT_PORTABLE = re.compile(r"[+?|(){}]|\\[^.*]|\[[:.=]")

MAX_BYTES = 2**22  # some 50,000 descriptors; oneDNN's largest list is a twentieth of that

# The ops that a benchmark may name in place of the one that a descriptor implies.
_ALTERNATIVE_OPS = {"conv2d": ("conv_relu", "conv_hardtanh", "conv_bn_relu"), "max_pool2d": ("avg_pool2d",)}


@dataclass(frozen=True)
class BenchdnnOptions:
    batches: tuple[int, ...] = (0,)  # 0 keeps the descriptor's batch size
    algorithms: tuple[str, ...] = ("max",)
    pattern: re.Pattern[str] | None = None  # that a descriptor must hold
    transposed: bool = False  # whether a convolution's descriptor is that of a deconvolution

    def after(self, word: str) -> "BenchdnnOptions":
        """These options, changed by one more. `--batch` is for the caller."""
        name, _, value = word.partition("=")
        if name == "--reset":
            return BenchdnnOptions(transposed=self.transposed)
        if name in _DRIVERS:
            return replace(self, transposed=name == "--deconv")
        if name == "--alg":
            return replace(self, algorithms=tuple((value or "max").lower().split(",")))
        if name == "--mb":
            if not re.fullmatch(r"(\d{1,12}(,\d{1,12})*)?", value):
                raise Invalid("expected whole numbers")
            return replace(self, batches=tuple(map(int, (value or "0").split(","))))
        if name == "--match":
            return replace(self, pattern=_pattern(value.strip("\"'")))
        if name == "--start" and value not in ("", "0"):
            raise Invalid("it counts benchdnn's tests, which are not bench's cases; remove it, and use -k")
        if name in _OTHER_DRIVERS.split():
            raise Invalid("bench reads the problems of --conv, --deconv, --pool and --ip only")
        if name not in (known := [*_APPLIED, *_DRIVERS, "--start", *_IGNORED.split()]) and not re.match(
            r"--attr|-v\d", name
        ):
            raise Invalid(f"unknown option {name}{wording.suggestion(name, known)}")
        return self


def _pattern(text: str) -> re.Pattern[str]:
    if found := _NOT_PORTABLE.search(text):
        raise Invalid(f"benchdnn reads {found[0]} differently on each system; use . * [ ] ^ and $ only")
    inner = re.sub(r"^(?:\.\*)+|(?<!\\)(?:\.\*)+$", "", text)  # a search needs no .* at either end
    if inner.count("*") > MAX_STARS:
        raise Invalid(f"a pattern has at most {MAX_STARS} stars, besides a .* at either end")
    try:
        return re.compile(inner)
    except re.error as error:
        raise Invalid(f"it is not a regular expression: {error}") from None


def read_problems(
    text: str, include: Callable[[str], str] | None = None, transposed: bool = False
) -> list[BenchdnnProblem]:
    """The problems of a list, in order. `include` gives the text of a list that `--batch=FILE` names.

    Raises Invalid, with the line, for a descriptor that benchdnn would refuse.
    """
    problems: list[BenchdnnProblem] = []
    options, steps = BenchdnnOptions(), count(1)

    def read(text: str, depth: int) -> None:
        nonlocal options
        for line, word in _words(text):
            name, _, value = word.partition("=")
            with reraising(Invalid, Invalid, f"line {line}: {word}: "):
                if next(steps) > MAX_WORDS:
                    raise Invalid(f"there are more than the limit of {MAX_WORDS:,} options and descriptors")
                if name == "--batch":
                    if include is None or depth >= MAX_NESTING:
                        raise Invalid(f"cannot include {value} here" if depth == 0 else "it includes itself")
                    read(include(value), depth + 1)
                elif word.startswith("-"):
                    options = options.after(word)
                elif not options.pattern or options.pattern.search(word):
                    is_deconv = transposed or options.transposed
                    for problem in problems_of(word, options.batches, options.algorithms, is_deconv):
                        if len(problems) == MAX_PROBLEMS:
                            raise Invalid(f"there are more than the limit of {MAX_PROBLEMS:,} problems")
                        problems.append(problem)

    read(text, 0)
    return problems


def _words(text: str) -> Iterator[tuple[int, str]]:
    continued = ""
    for line, content in enumerate(text.splitlines(), 1):
        for word in content.split():
            if word.startswith("#"):
                break
            if word.endswith("\\"):
                continued += word[:-1]
            else:
                yield line, continued + word
                continued = ""
    if continued:
        yield line, continued


def benchmarks_of(benchmark: Benchmark, files: ReferencedFiles) -> Iterator[Benchmark]:
    """The benchmarks that its `shapes` lists; or the benchmark itself, if it has no `shapes`."""
    if benchmark.shapes is None:
        if benchmark.op is None:
            raise Invalid("the key 'op' is missing")
        yield benchmark
        return
    folder = PurePosixPath(benchmark.shapes.replace("\\", "/")).parent

    def text(name: str) -> str:
        with reraising(UnreadableInput, Invalid, f"{name}: "):
            return decoded(read_content(files.find(name), MAX_BYTES))

    with within("shapes"):
        content = text(benchmark.shapes)
        with reraising(Invalid, Invalid, f"{benchmark.shapes}: "):
            problems = read_problems(
                content, lambda name: text(str(folder / name)), benchmark.op == "conv_transpose2d"
            )
        if not problems:
            raise Invalid(f"{benchmark.shapes} has no descriptors, or none that its --match keeps")
    weighted = benchmark.count is None and any(problem.repeats != 1 for problem in problems)
    for problem in {digest([p.name, p.op, p.params]): p for p in problems}.values():
        derived = _for_problem(benchmark, problem)
        yield derived.model_copy(update={"count": problem.repeats}) if weighted else derived


def _for_problem(benchmark: Benchmark, problem: BenchdnnProblem) -> Benchmark:
    name = f"{benchmark.name}/{problem.name}"
    op, params, reason = problem.op, dict(problem.params), problem.reason
    if op and benchmark.op in _ALTERNATIVE_OPS.get(op, ()):
        op = str(benchmark.op)
        if "dilation" not in OPS[op].params and set(parsers.items(params.pop("dilation", 1))) != {1}:
            op, reason = None, f"{op} has no dilation"
    if op is None:
        placeholder = Benchmark(name=name, op=None, params={"reason": reason}, tags=benchmark.tags)
        return placeholder.model_copy(update={"op": "inexpressible", "backend": "dense"})
    own = {parsers.key(key) for key in (*benchmark.params, *benchmark.matrix)}
    params = {key: value for key, value in params.items() if key not in own} | benchmark.params
    return benchmark.model_copy(update={"name": name, "op": op, "params": params})
