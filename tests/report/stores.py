"""Makes up results, and stores them as a run would."""

from dataclasses import replace
from datetime import datetime, timedelta, timezone

from bench.records import (
    Blocks,
    Build,
    Case,
    Evidence,
    GateResult,
    Machine,
    Manifest,
    Ranking,
    Result,
    Timing,
    Visit,
)
from bench.serialisation import digest
from bench.store import writer

BUILD = Build("2.13.0+cpu", "0123456789abcdef", "3.11.7", "", "AVX2", "fingerprint")
MACHINE = Machine("Example CPU 9000", "x86_64", ("avx2",), 8, "Linux", memory_bytes=2**34)
HOSTILE = "</script><img src=x onerror=console.error(1)><a href='x'>\"&amp;{{7*7}}%{x}<!--</a>"


def result(backend="dense", time_ns=None, status="ok", reason=None, reference="builtin", notes=(), **case):
    case = {"suite": "layers", "name": "conv", "op": "conv2d", "label": "1x8x8x8", "backend": backend, **case}
    timing = Timing(time_ns, 0.021) if time_ns else None
    evidence = Evidence(reference, notes=notes)
    return Result(Case(digest(repr(case)), **case), status, reason, evidence, timing)


def in_turns(baseline, *others):
    """A row with rankings. The baseline is a result and its rank; each other adds its speed-up's interval."""
    (first, rank), made = baseline, []
    for each, place, low, high in ((first, rank, 1, 1), *others):
        made.append(replace(each, ranking=Ranking(place, (low * high) ** 0.5, low, high, first.case.id)))
    return made


def sparse(backend, density, time_ns, pattern="banded", **more):
    usual = {
        "suite": "sparse",
        "name": "matmul",
        "op": "sparse_matmul",
        "label": f"64x64 {density:.1%} {pattern}",
        "params": {"columns": 64, "input": {"shape": [64, 64], "density": density, "pattern": pattern}},
    }
    return result(backend, time_ns, density=density, **{**usual, **more})


def sweep(backend="sparse_csr", **more):
    """Dense takes 1 ms throughout, and the sparse backend as long at a density of 5%."""
    return [
        each
        for density in (0.001, 0.01, 0.1, 0.5)
        for each in (sparse("dense", density, 1e6, **more), sparse(backend, density, density * 2e7, **more))
    ]


def manifest(day=0, **more):
    time = datetime(2026, 1, 1, 3, tzinfo=timezone.utc) + timedelta(days=day)
    usual = {
        "id": f"{time:%Y%m%d-%H%M%S}-abcdef",
        "time": time.isoformat(),
        "build": BUILD,
        "machine": MACHINE,
    }
    return Manifest(**{**usual, **more})


def store(folder, results, day=0, visited=None, **more):
    """With `visited`, the run is unfinished after that many cases."""
    run = writer.create(folder, manifest(day, **more), [each.case for each in results])
    with writer.journal_of(run) as journal:
        if visited is None:
            journal.seal(results)
        for each in results[: visited or 0]:
            journal.append(Visit(each.case.id, 0, GateResult(each.status), Blocks((each.time_ns,), 1)))
    return run
