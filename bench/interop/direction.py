"""Whether higher is better for an imported value: as its file or the user says, or else as its unit shows.

Nothing is assumed, since a wrong direction turns each regression into an improvement.
"""

import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from bench import units, wording
from bench.catalog.parsers import Invalid, flag
from bench.errors import BenchError, UnreadableInput, reraising
from bench.interop.imported_results import ImportedResult, ImportedRun, InputFile

MAX_UNITS_ASKED = 20  # in one message: more would scroll the first ones away
_NOTES = {True: " (higher is better)", False: " (lower is better)"}


def parse(field: object) -> bool | None:
    """Parses a `higher_is_better` field. None if it is empty."""
    with reraising(Invalid, UnreadableInput, "higher_is_better: "):
        return None if field in (None, "") else flag({"1": True, "0": False}.get(str(field), field))


def note(unit: str, higher_is_better: bool) -> str:
    """How an export states a direction that the unit does not show, in a format with no field for it."""
    return "" if units.higher_is_better(unit) == higher_is_better else _NOTES[higher_is_better]


def split_note(text: str) -> tuple[str, bool | None]:
    """The text without its `note`, and whether that says higher is better; None if there is no note."""
    found = ((text.removesuffix(words), higher) for higher, words in _NOTES.items() if text.endswith(words))
    return next(found, (text, None))


@dataclass(frozen=True)
class Directions:
    """The options of `bench import` that give a direction to the values whose file states none."""

    all_higher: bool
    higher: set[str]  # units, or names of benchmarks
    lower: set[str]

    def __post_init__(self) -> None:
        for name in self.higher & self.lower:
            raise BenchError(f"{name!r} is given to both --higher and --lower")

    def applied(
        self, files: Sequence[tuple[InputFile, Iterable[ImportedRun]]]
    ) -> Iterator[Iterator[ImportedRun]]:
        """The runs of each file. At a value with no direction, it asks for all that the files lack."""

        def of_file(runs: Iterable[ImportedRun]) -> Iterator[ImportedRun]:
            # --higher-is-better is meant for times only if the file has nothing else.
            times_too = self.all_higher and all(r.timing for r in _results(runs) if r.written)
            for run in runs:
                results = tuple(self._directed(result, times_too) for result in run.results)
                if any(map(self._is_unknown, results)):
                    raise self._question(files)
                yield replace(run, results=results)

        return (of_file(runs) for _, runs in files)

    def _of(self, result: ImportedResult, times_too: bool = False) -> bool | None:
        for name in (result.name, result.measure):
            if name in self.higher or name in self.lower:
                return name in self.higher
        return (
            True
            if self.all_higher and (result.figure or times_too)
            else units.higher_is_better(result.measure)
        )

    def _directed(self, result: ImportedResult, times_too: bool) -> ImportedResult:
        return (
            result.with_direction(True)
            if not result.direction_stated and self._of(result, times_too)
            else result
        )

    def _is_unknown(self, result: ImportedResult) -> bool:
        return not (result.direction_stated or result.timing) and self._of(result) is None

    def _question(self, files: Sequence[tuple[InputFile, Iterable[ImportedRun]]]) -> BenchError:
        examples: dict[str, str] = {}
        for file, runs in files:
            for result in filter(self._is_unknown, _results(runs)):
                hint = "" if result.measure else ", which has no unit (see --unit)"
                examples.setdefault(result.measure, f"{result.name!r} in {file.path}{hint}")
        lines = [
            f"  --higher={shlex.quote(unit)} or --lower={shlex.quote(unit)}, as for {example}"
            for unit, example in list(examples.items())[:MAX_UNITS_ASKED]
        ]
        count = wording.count(len(examples), "unit")
        return BenchError(
            "\n".join([f"cannot tell whether higher or lower is better in {count}; add", *lines])
        )


def _results(runs: Iterable[ImportedRun]) -> Iterator[ImportedResult]:
    return (result for run in runs for result in run.results)
