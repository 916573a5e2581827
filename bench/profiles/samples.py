"""What a worker recorded of a call, and the time that this gives each function."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from bench.profiles.symbols import Function, function_name, library_name, table_of


class Place(NamedTuple):
    name: str
    library: str


SYSTEM = Place("page faults and system calls", "system")
GENERATED = Place("generated code", "no library")
NO_SYMBOL = "unnamed code"
OPERATORS = "torch operator"  # stands for the library where the call was not sampled
OUTSIDE_OPERATORS = Place("outside operators", "python")


@dataclass(frozen=True)
class Samples:
    period_ns: float
    cpu_ns: float  # of all threads, with the system's work for them
    counts: list[tuple[int, int]]  # by address
    mappings: list[tuple[int, int, int, str]]  # of code, in order: start, end, offset in the file, and path
    entries: dict[str, int]  # the addresses of some of the C library's functions

    def times(self) -> Counter[Place]:
        """The nanoseconds in each place, over all the calls."""
        entries = {self._locate(address): name for name, address in self.entries.items()}
        times: Counter[Place] = Counter()
        for address, count in self.counts:
            path, function = found = self._locate(address)
            name = function.start and entries.get(found)
            name = name or (function_name(function.symbol) if function.symbol else NO_SYMBOL)
            times[Place(name, library_name(path)) if path else GENERATED] += int(count * self.period_ns)
        # The clock runs on inside the system, where no sample may be taken.
        return times + Counter({SYSTEM: int(self.cpu_ns) - times.total()})

    def symbols(self) -> dict[str, set[str]]:
        """Of the functions that were sampled, by the path of their library."""
        found: dict[str, set[str]] = {}
        for path, function in (self._locate(address) for address, _ in self.counts):
            found.setdefault(path, set()).update(filter(None, [function.symbol]))
        return found

    def allocator(self) -> str:
        return library_name(self._locate(self.entries["malloc"])[0])

    def _locate(self, address: int) -> tuple[str, Function]:
        start, end, offset, path = self.mappings[bisect_right(self.mappings, address, key=lambda m: m[0]) - 1]
        if not start <= address < end or path.startswith(("[anon", "/memfd:")):
            path = ""
        table = table_of(Path(path)) if path.startswith("/") else None
        return path, table.function_at(address - start + offset) if table else Function(None, None)


@dataclass(frozen=True)
class Recording:
    """Of one side. Every figure but the samples is for one call."""

    calls: int  # that were sampled
    call_ns: float  # their mean time
    primitives: list[tuple[str, str, float]]  # of oneDNN: kind, implementation and nanoseconds
    operator_ns: dict[str, int]  # of each of torch's operators, without those that it calls
    operators: int  # that the call dispatches
    copies: int
    allocations: int
    allocated_bytes: int
    page_faults: float | None = None
    samples: Samples | None = None
    why_not_sampled: str | None = None
    python_digest: str = ""  # equal for calls that run the same Python

    def times(self) -> Iterator[tuple[Place, float]]:
        """The nanoseconds that a call spent in each place."""
        if self.samples:
            yield from ((place, total / self.calls) for place, total in self.samples.times().items())
            return
        # torch's profiler slows each operator, so their times may add up to more than the call's.
        inside = sum(self.operator_ns.values())
        factor = min(1, self.call_ns / max(inside, 1))
        yield from ((Place(name, OPERATORS), ns * factor) for name, ns in self.operator_ns.items())
        yield OUTSIDE_OPERATORS, self.call_ns - inside * factor
