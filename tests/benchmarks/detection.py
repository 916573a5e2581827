"""How well `bench regressions` finds steps: on seeded histories beside asv's detector, and on real ones.

    pip install asv
    python -m tests.benchmarks.detection [PART...] [--real FOLDER]

FOLDER holds histories as CSV files for `bench import`: Mozilla Treeherder's sample graphs, and the
TigerBeetle series from Apache Otava's tests. docs/measurements.md gives their sources.
"""

import argparse
import csv
import json
import subprocess
import sys
import tempfile
from math import log1p
from pathlib import Path

import numpy as np

from bench.history.detect.alerts import find_shifts
from tests.benchmarks import held_out_histories
from tests.history import machines, varied
from tests.history.seeded import noise, score

THRESHOLD = 0.05
SEEDS = range(2000, 2005)  # tuning used smaller ones
NEAR_ROWS = 3
# Each file's threshold in percent, which is below its smallest listed change, and those changes' rows.
REAL = {
    "treeherder_runs1.csv": (5, [111]),
    "treeherder_runs3.csv": (1, [24, 98]),
    "treeherder_a11y.csv": (1.5, [152, 882]),
    "otava_tigerbeetle.csv": (5, [15, 71]),
    "treeherder_runs5.csv": (5, []),
}


def ours(values):
    return [s.place.at for s in find_shifts(values, log1p(THRESHOLD)).shifts if s.shape != "unconfirmed"]


def asvs(values):
    """Its steps, and its test for a regression both ways up, since half of the planted steps are gains."""
    from asv.step_detect import detect_regressions, detect_steps

    alerts = []
    for times in (np.exp(values), np.exp(-values)):
        _, _, found = detect_regressions(detect_steps(times.tolist()), threshold=THRESHOLD)
        alerts += [after for _, after, _, _ in found or ()]
    return alerts


def beside_asv(kinds, histories):
    met = True
    for kind in kinds:
        for name, detect in (("bench", ours), ("asv", asvs)):
            found, false = np.array([score(detect, histories(seed, kind)) for seed in SEEDS]).T
            print(
                f"{kind:30} {name:6} found {found.mean():.1f}% {found}, false {false.mean():.1f} {false}",
                flush=True,
            )
            met &= name != "bench" or (min(found) >= 95 and max(false) <= 4)
    return met


def held_out():
    return beside_asv(held_out_histories.GENERATORS, held_out_histories.histories)


def hard():
    return beside_asv(varied.STEPS, varied.histories)


def simulated_machines():
    return beside_asv(machines.GENERATORS, machines.histories)


def nightly():
    """Analyses each series again after every night, as a nightly job would."""
    rng = np.random.default_rng(SEEDS[0])

    def open_by_night(values, first):
        fits = (find_shifts(values[:count], log1p(THRESHOLD)) for count in range(first, len(values)))
        return [
            any(s.size > 0 and s.shape != "unconfirmed" and s.undone is None for s in fit.shifts)
            for fit in fits
        ]

    noises = [varied.NOISES[number % len(varied.NOISES)] for number in range(100)]
    for size in (0.06, 0.1, 0.3, 1):
        opened = lapsed = 0
        for kind in noises:
            values, at = varied.noise(rng, 70, kind), int(rng.integers(2, 30))
            values[at:] += log1p(size)
            states = open_by_night(values, at + 1)
            opened, lapsed = opened + any(states), lapsed + (states != sorted(states))
        print(
            f"100 steps of {size:.0%}: {opened} opened, {lapsed} were then not open on some night", flush=True
        )
    alarms = [any(open_by_night(varied.noise(rng, 120, kind), 1)) for kind in noises]
    print(f"100 series of 120 nights with no step: {sum(alarms)} had a regression open on some night")
    return True


def creep():
    rng = np.random.default_rng(0)
    for size in (0.1, 0.2):
        slopes = [noise(rng, 120) + np.linspace(0, log1p(size), 120) for _ in range(400)]
        shapes = [
            {s.shape for s in find_shifts(v, log1p(THRESHOLD)).shifts} - {"unconfirmed"} for v in slopes
        ]
        alone, none = shapes.count({"creep"}), shapes.count(set())
        print(
            f"creep of {size:.0%}, of 400: {alone} as creep, {400 - alone - none} with a step, {none} missed"
        )
    return True


def real(folder):
    met = True
    for name, (threshold, listed) in REAL.items():
        with (folder / name).open() as file:
            commits = [row["commit"] for row in csv.DictReader(file)]
        with tempfile.TemporaryDirectory() as store:
            bench = [sys.executable, "-m", "bench"]
            unit = ["--unit", "tps", "--higher-is-better"] if "tiger" in name else ["--unit", "ms"]
            subprocess.run(
                [*bench, "import", folder / name, *unit, "--results", store], check=True, capture_output=True
            )
            command = [*bench, "regressions", "--json", "--threshold", str(threshold), "--results", store]
            changes = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)["changes"]
        found = {commits.index(change["commit"]): f"{change['ratio'] - 1:+.1%}" for change in changes}
        near = all(any(abs(row - own) <= NEAR_ROWS for own in found) for row in listed)
        met &= near if listed else not found
        print(f"{name} at {threshold}%: listed {listed}, found {found}", flush=True)
    return met


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parts = {part.__name__: part for part in (held_out, hard, simulated_machines, nightly, creep)}
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(parts)}; by default all")
    parser.add_argument("--real", type=Path, metavar="FOLDER")
    given = parser.parse_args()
    outcomes = [parts[name]() for name in given.parts or parts] + ([real(given.real)] if given.real else [])
    print("targets met" if all(outcomes) else "a target was MISSED")
    sys.exit(not all(outcomes))
