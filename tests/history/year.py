"""A made-up store of nightly runs with a known story, for the dashboard's tests, benchmark and picture."""

import json
from dataclasses import replace
from datetime import datetime, timedelta, timezone
from itertools import count, islice, product

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from bench.records import Build, Case, Evidence, Machine, Manifest, Result, Timing
from bench.serialisation import digest, to_json
from bench.store import run_files, writer
from bench.store.results_table import to_table

MACHINE = Machine("Example CPU 9000", "x86_64", ("avx2",), 8, "Linux", memory_bytes=2**35)
START = datetime(2025, 12, 1, 2, tzinfo=timezone.utc)
BACKENDS = {"dense": 1.0, "native": 1.7, "channels_last": 0.85, "mkldnn": 0.7}
LAYERS = [
    ("conv2d", "conv3x3", "conv2d", {"groups": 1}),
    ("conv2d", "grouped", "conv2d", {"groups": 32}),
    ("linear", "linear", "linear", {}),
    ("pooling", "maxpool", "max_pool2d", {}),
    ("batchnorm", "batchnorm", "batch_norm", {}),
]


def commit(night):
    return digest(["commit", night], 40)


def _results(rng, cases):
    points = (
        (size, layer, threads, backend)
        for size in count(1)
        for layer, threads, backend in product(LAYERS, (1, 4), BACKENDS)
    )
    for size, (suite, name, op, params), threads, backend in islice(points, cases):
        shape = [1, 32 * size, 28, 28]
        about = [suite, name, op, backend]
        case = Case(
            digest([about, shape, threads]),
            *about,
            threads=threads,
            params={"input": shape, **params},
            label="x".join(map(str, shape)) + (" g32" if name == "grouped" else ""),
            flops=2e6 * size,
        )
        time = 4e4 * size * BACKENDS[backend] * rng.uniform(0.75, 1.3) / threads**0.8
        kernels = (f"aten::{op}", f"aten::{'mkldnn' if backend == 'mkldnn' else 'native'}_{op}")
        evidence = Evidence("builtin", rng.uniform(0.05, 0.3), kernels=kernels, peak_bytes=200_704 * size)
        samples = tuple(map(tuple, time * (1 + rng.exponential(0.03, (3, 10)))))
        yield Result(case, "ok", None, evidence, Timing(time, 0.021, (50, 50, 50), samples, margin=0.04))


def write_year(folder, nights=365, cases=2000, seed=0, compared=False):
    """Grouped mkldnn convolutions slow down, and so on: the story is in the loop. Gives each turn's night."""
    rng = np.random.default_rng(seed)
    results = list(_results(rng, cases))
    shares = {"faster": 0.2, "slip": 0.4, "mended": 0.55, "bad night": 0.65, "memory": 0.7, "grouped": 0.8}
    turns = {name: int(share * nights) for name, share in shares.items()} | {"broken": nights - 3}

    def having(**fields):
        return np.array([all(getattr(r.case, k) == v for k, v in fields.items()) for r in results])

    grouped, pooled = (
        having(name="grouped", backend="mkldnn"),
        having(name="maxpool", backend="channels_last"),
    )
    linear, normed = having(name="linear", backend="dense"), having(name="batchnorm", backend="native")
    conv = having(name="conv3x3", backend="mkldnn")
    broken = pooled & having(threads=4) & (np.arange(cases) < 100)
    first = Manifest("", "", Build("", "", "3.12.4", "", "AVX2", ""), MACHINE)
    first = replace(first, details={"canaries": {"runtime": "", "fastest_ns": [1e5] * 3}})
    table = to_table(first, results)
    usual, peaks = table["time_ns"].to_numpy(), table["peak_bytes"].to_numpy()
    sigma, wander = rng.uniform(0.005, 0.03, cases), np.zeros(cases)
    listed = None
    for night in range(nights):
        wander = 0.5 * wander + 0.75**0.5 * rng.normal(0, sigma)
        factor = np.exp(wander) * np.where(rng.random(cases) < 0.01, rng.uniform(1.1, 1.6, cases), 1)
        factor[conv] *= 0.8 if night >= turns["faster"] else 1
        factor[pooled] *= 1.4 if turns["slip"] <= night < turns["mended"] else 1
        factor[grouped] *= 1.24 if night >= turns["grouped"] else 1
        factor[normed] *= 1 + 0.16 * night / nights
        factor *= 1.18 if night == turns["bad night"] else 1
        wrong = broken & (night >= turns["broken"])
        when = START + timedelta(days=night)
        build = replace(first.build, torch=f"2.{12 + 3 * night // nights}.0a0", fingerprint=commit(night))
        manifest = replace(
            first,
            id=f"{when:%Y%m%d-%H%M%S}-{commit(night)[-6:]}",
            time=when.isoformat(),
            build=replace(build, commit=commit(night)),
            commit=commit(night),
            commit_date=(when - timedelta(hours=3)).isoformat(),
        )
        columns = {
            "run": pa.repeat(manifest.id, cases),
            "time_ns": pa.array(usual * factor, mask=wrong),
            "status": pa.array(np.where(wrong, "wrong", "ok")),
            "reason": pa.array(np.repeat("12 of 6,272 elements exceed their bound", cases), mask=~wrong),
            "peak_bytes": pa.array(peaks * np.where(linear & (night >= turns["memory"]), 3, 2) // 2),
        }
        if compared:
            manifest = replace(manifest, kind="compare", base=first.build, details={"threshold": 5})
            verdicts = np.select([wrong, factor > 1.1, factor < 0.9], ["broken", "slower", "faster"], "same")
            ends = {"ratio": 1, "ratio_low": 0.97, "ratio_high": 1.03}
            columns |= {name: pa.array(factor * end, mask=wrong) for name, end in ends.items()}
            columns |= {"verdict": pa.array(verdicts), "base_time_ns": pa.array(usual)}
        for name, values in columns.items():
            table = table.set_column(table.schema.get_field_index(name), name, values)
        run = writer.create(folder, manifest, [])
        # Straight to the files, since a year of results one at a time would take minutes.
        path = run.folder / run_files.CASES
        if listed:
            path.unlink()
            path.hardlink_to(listed)
        else:
            path.write_text("".join(json.dumps(to_json(result.case)) + "\n" for result in results))
            listed = path
        pq.write_table(table, run.folder / run_files.RESULTS, compression="zstd")
        (run.folder / run_files.JOURNAL).unlink()
    return turns
