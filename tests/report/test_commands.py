"""Each command that a page offers is read in Chromium, and run by a new shell in the project's folder."""

import os
import shlex
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from playwright.sync_api import expect

import bench
from bench.commands.measuring.invocation import invocation_of
from bench.commands.stored.report import report
from bench.records import Run, Timing, Verdict
from bench.report.site import run_pages
from bench.store import writer
from bench.store.reader import open_store
from tests.report.stores import manifest, store

SUITE = "my kernels/it's.yaml"
BENCHMARKS = """
benchmarks:
  - {name: twice, op: custom, call: "kernels.py:twice", args: [{shape: [8, $n]}], matrix: {n: [4, 16]}}
"""
RESULTS, ACCEPTED, SERIES, THRESHOLD = "the store", "known.yaml", "nightly $HOME", 2.0
NIGHTS, STEP_NIGHT, STEP = 12, 6, 1.04  # a step that only this threshold finds


class Project:
    def __init__(self, folder):
        self.folder = folder

    def shell(self, line):
        """Only the home, the cache and a `bench` on the path are set."""
        names = {name: os.environ[name] for name in ("HOME", "XDG_CACHE_HOME") if name in os.environ}
        names["PATH"] = f"{self.folder / 'bin'}:{os.defpath}"
        done = subprocess.run(["sh", "-c", line], cwd=self.folder, env=names, capture_output=True, text=True)
        assert done.returncode == 0, (line, done.stdout, done.stderr)
        return done.stdout

    def site(self, results=RESULTS):
        """Writes the dashboard, and gives the content of each of its files."""
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(self.folder)
            patch.setattr(run_pages, "FULL_RESULTS", 0)
            report(results, threshold=THRESHOLD, accepted=ACCEPTED)
        files = (path for path in (self.folder / "reports").rglob("*") if path.is_file())
        return {path.relative_to(self.folder).as_posix(): hash(path.read_bytes()) for path in files}

    def open(self, page, address):
        page.goto(f"{(self.folder / 'reports').as_uri()}/{address}")

    def latest(self, results):
        return open_store(self.folder / results).find().read()


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """One real run, with its own suite, axes, interpreter and variables. The nights are copies of it.

    They seem to come from another clone, which is gone.
    """
    folder = tmp_path_factory.mktemp("project")
    for name in ("my kernels", "bin", RESULTS):
        (folder / name).mkdir()
    (folder / SUITE).write_text(BENCHMARKS)
    (folder / "my kernels/kernels.py").write_text("def twice(x):\n    return x + x\n")
    (folder / ACCEPTED).write_text("")
    source, python = shlex.quote(str(Path(bench.__file__).parent.parent)), shlex.quote(sys.executable)
    script(folder / "bin/bench", f'PYTHONPATH={source} exec {python} -m bench "$@"')
    script(folder / "bin/torch python", f'echo >> {shlex.quote(str(folder / "started"))}; exec {python} "$@"')
    made = Project(folder)
    options = "--dtype float64 --python 'bin/torch python' --rounds 1 --visit-ms 1 --results first"
    made.shell(f"ATEN_CPU_CAPABILITY=default bench run {shlex.quote(SUITE)} {options}")
    real = made.latest("first")
    nights, clone = [], folder / "gone"
    code = replace(real.results[0].case.code, root=str(clone / "my kernels"))
    moved = [replace(each, case=replace(each.case, code=code)) for each in real.results]
    elsewhere = replace(real.manifest, invocation=replace(real.manifest.invocation, folder=str(clone)))
    for night in range(NIGHTS):
        dated = {name: getattr(manifest(night), name) for name in ("id", "time")}
        time = (1e4 + night % 2) * (STEP if night >= STEP_NIGHT else 1)
        results = tuple(replace(each, timing=Timing(time, 0.0)) for each in moved)
        nights.append(Run(replace(elsewhere, **dated, series=SERIES, commit=f"12e456{night}"), results))
    writer.add_finished(folder / RESULTS, nights)
    return made


def offered(page, start):
    return page.locator(".command code", has_text=f"bench {start} ").first.text_content()


def test_a_cases_commands_use_its_suite_axes_and_build_and_leave_the_dashboard_alone(page, project):
    before, started = project.site(), project.folder / "started"
    project.open(page, "index.html")
    of_the_event = offered(page, "run")
    page.locator(".event tbody a").first.click()
    page.locator("#actions").wait_for()
    assert offered(page, "run") == of_the_event
    started.unlink()
    project.shell(of_the_event)
    rerun, first = project.latest("reruns"), project.latest("first")
    assert [(r.status, r.case.dtype, r.case.id in page.url) for r in rerun.results] == [
        ("ok", "float64", True)
    ]
    assert (rerun.manifest.build, rerun.manifest.settings) == (first.manifest.build, first.manifest.settings)
    assert started.exists()

    started.unlink()
    (project.folder / "repro").mkdir()
    (project.folder / "repro/repro.py").write_text("from the first time")
    assert project.shell(offered(page, "repro")).strip() == "repro-2/repro.py"
    assert "dtype float64" in (project.folder / "repro-2/repro.py").read_text()
    assert started.exists()
    assert project.site() == before


def test_an_old_runs_commands_give_its_full_page_and_the_verdicts(page, project):
    before, name = project.site(), f"{manifest(STEP_NIGHT).id}.html"
    project.open(page, f"runs/{name}")
    assert project.shell(offered(page, "report")).strip() == f"reports/{name}"
    page.get_by_role("link", name="All its results").click()
    expect(page.locator("#count")).to_have_text("2 cases ? 2 inconclusive")
    assert "at a threshold of 2%: 2 inconclusive" in project.shell(offered(page, "diff"))
    after = project.site()
    assert after.pop(f"reports/{name}") and after == before
    project.open(page, name)
    expect(page.locator(".results tbody tr")).to_have_count(2)


def test_accepting_an_event_takes_the_readers_words_and_keeps_its_link(page, project):
    project.site()
    project.open(page, "index.html")
    expect(page.locator("h1")).to_have_text("2 cases regressed")
    link = page.get_by_role("link", name="List all its cases").get_attribute("href")
    page.get_by_label("Why it is accepted").fill(reason := "it's `safer` for $HOME")
    try:
        assert "Accepted 2 changes" in project.shell(offered(page, "accept"))
        project.site()
    finally:
        (project.folder / ACCEPTED).write_text("")
    page.reload()
    expect(page.locator("h1")).to_have_text("No open regressions")
    expect(page.locator("#accepted")).to_contain_text(f"Accepted: {reason}")
    project.open(page, link)
    expect(page.locator(".list td.change")).to_contain_text(["accepted"] * 2)


def test_an_unfinished_run_is_finished_on_its_own_build(page, project):
    real = project.latest("first")
    writer.create(project.folder / "cut", real.manifest, [real.results[0].case])
    project.site("cut")
    project.open(page, "index.html")
    project.shell(offered(page, "run"))
    done = project.latest("cut")
    assert (done.id, done.finished, [each.status for each in done.results]) == (real.id, True, ["ok"])


def test_a_compared_case_is_compared_again_between_the_same_sides(page, project):
    real, old = project.latest("first"), project.folder / "old kernels"
    old.mkdir()
    (old / "kernels.py").write_text("def twice(x):\n    raise ValueError('the base')\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(project.folder)
        started = invocation_of([SUITE], {"dtype": "float64"}, base_root=old.name)
    case = real.results[1].case
    compared = replace(real.results[1], verdict=Verdict("same", 1.0, 0.99, 1.01, base_id=case.id))
    sides = {"kind": "compare", "base": real.manifest.build, "details": {"threshold": 3}}
    store(project.folder / "ratios", [compared], invocation=started, **sides)
    before = project.site("ratios")
    project.open(page, f"case.html#id={case.id}")
    project.shell(offered(page, "compare"))
    again = project.latest("reruns")
    assert [(each.case.id, each.verdict.verdict) for each in again.results] == [(case.id, "fixed")]
    assert (again.manifest.details["threshold"], project.site("ratios")) == (3, before)
