"""A series that the last release began, and that a release with another timing method goes on with."""

import json
import random
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from bench.commands.stored.regressions import regressions
from bench.records import TIMING_METHOD, Run
from bench.store import writer
from bench.store.reader import open_store
from tests.history.nights import commit
from tests.report.stores import manifest

RELEASED = Path(__file__).parents[1] / "fixtures" / "store-before-sweeps"
UPGRADE = 12  # its night


def history(folder, last_night, moved, steps=(), seed=0):
    """`moved` is what the upgrade does to each time. A step is a night and its factor."""
    stored, rng = open_store(RELEASED).find("sealed"), random.Random(seed)
    run = stored.read()
    for night in range(last_night + 1):
        dated = {"id": manifest(night).id, "time": manifest(night).time, "commit": commit(night)}
        dated |= {"commit_date": None, "label": None}
        if night < UPGRADE and not any(night >= first for first, _ in steps):
            copy = shutil.copytree(stored.folder, folder / dated["id"]) / "manifest.json"
            copy.write_text(json.dumps(json.loads(copy.read_text()) | dated))
            continue
        factor, method = (moved, TIMING_METHOD) if night >= UPGRADE else (1, run.manifest.timing_method)
        for first, size in steps:
            factor *= size if night >= first else 1
        results = tuple(
            replace(r, timing=replace(r.timing, time_ns=r.time_ns * factor * rng.uniform(1, 1.01)))
            for r in run.results
        )
        writer.add_finished(folder, [Run(replace(run.manifest, timing_method=method, **dated), results)])
    events = regressions(folder).events
    return sorted((event.state, event.worse, event.run.manifest.commit) for event in events)


@pytest.mark.parametrize("moved", [0.6, 0.9, 1.1, 1.2])
@pytest.mark.parametrize("nights", [0, 1, 12])
def test_no_commit_is_blamed_for_the_upgrade_on_any_night(tmp_path, moved, nights):
    assert history(tmp_path, UPGRADE + nights, moved) == [("upgrade", moved > 1, commit(UPGRADE))]


@pytest.mark.parametrize("night", [UPGRADE - 5, UPGRADE + 1, UPGRADE + 5])
def test_a_real_step_beside_it_stays_open_though_the_upgrade_undoes_its_size(tmp_path, night):
    found = history(tmp_path, UPGRADE + 12, 1 / 1.3, [(night, 1.3)])
    assert [each for each in found if each[0] != "upgrade"] == [("open", True, commit(night))]


def test_a_step_on_its_night_that_no_method_explains_is_open(tmp_path):
    assert history(tmp_path, UPGRADE + 5, 2) == [("open", True, commit(UPGRADE))]


def test_the_terminal_and_the_page_say_so_and_the_job_passes(tmp_path, bench):
    history(tmp_path / "results", UPGRADE + 5, 1.2)
    done = bench("regressions")
    assert done.returncode == 0 and "an upgrade of bench changed the timing method" in done.stdout
    assert bench("report").returncode == 0
    assert "An upgrade of bench changed the timing method" in (tmp_path / "reports/index.html").read_text()


def test_its_unfinished_run_is_not_resumed_by_another_method(tmp_path, bench):
    shutil.copytree(RELEASED, tmp_path / "results")
    done = bench("run", "--resume")
    assert done.returncode == 2 and "timed cases in another way" in done.stderr
