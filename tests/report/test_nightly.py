"""The three recipes of docs/guides/nightly.md, as written, and then every command that their pages offer."""

import os
import re
import shlex
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from playwright.sync_api import expect
from ruamel.yaml import YAML

from bench.store import writer
from bench.store.reader import open_store
from tests import warm_workers
from tests.conftest import in_process
from tests.profiles.test_explain import needs_sampling
from tests.report.stores import manifest

ROOT = Path(__file__).parents[2]
MANUAL = (ROOT / "docs/guides/nightly.md").read_text()
SUITE = """
benchmarks:
  - {name: twice, op: custom, sources: twice.cpp, call: "twice.py:twice", reference: "twice.py:reference",
     args: [{shape: [4096]}]}
"""
BINDING = """
import ctypes
import torch
def twice(x):
    (path,) = torch.ops.loaded_libraries
    out = torch.empty_like(x)
    ctypes.CDLL(path).twice(*(ctypes.c_void_p(each.data_ptr()) for each in (x, out)), len(x))
    return out
def reference(x): return 2 * x
"""
# The nights' speeds are too far apart for any machine's noise to change their order.
SOURCE = """
extern "C" void twice(const float* x, volatile float* out, int count) {
  for (int again = 0; again < %s; again++)
    for (int i = 0; i < count; i++) out[i] = 2 * x[i];
}
"""
# The builds of the hosted recipes are one torch, and differ in this variable.
REPEATED = """
import os
def twice(x):
    for _ in range(int(os.environ.get("REPEATS", 0))): x + x
    return x + x
def reference(x): return 2 * x
"""
# Valgrind takes half a minute to start, so the kernel's count of CPU time stands in for the CPU's counters.
COUNTERS = """
from bench.worker.measure import perf_events
perf_events.instruction_events = lambda: [perf_events.TASK_CLOCK]
"""


class Host:
    """A machine with `bench` on its path, and a folder in which the job runs."""

    def __init__(self, home, warm):
        self.home, self.folder = home, home / "bench"
        self.env = os.environ | {"HOME": str(home), "PATH": f"{home}/bin:{os.environ['PATH']}"}
        self.env |= {
            f"GIT_{who}_{what}": "test" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")
        }
        command = shlex.join(["-P", warm_workers.__file__, warm])
        self.python("bin/bench", f"PYTHONPATH={shlex.quote(str(ROOT))}", command)
        self.folder.mkdir()

    def write(self, name, text):
        (self.home / name).parent.mkdir(parents=True, exist_ok=True)
        (self.home / name).write_text(text)

    def python(self, name, variables, options=""):
        self.write(name, f'#!/bin/sh\n{variables} exec {shlex.quote(sys.executable)} {options} "$@"\n')
        (self.home / name).chmod(0o755)

    def shell(self, script, status=0, shell="sh"):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        done = subprocess.run([shell, "-ec", script], cwd=self.folder, env=self.env, text=True, **pipes)
        assert done.returncode == status, (script, done.stdout)
        return done.stdout


@pytest.fixture
def host(tmp_path):
    with warm_workers.warm_folder() as warm:
        yield Host(tmp_path, warm)


def run_what_is_offered(page, host, site, findings):
    """What the commands print, by their names. Those in `findings` must exit with 1, and the rest with 0."""
    lines = set()
    page.goto((site / "cases.html").as_uri())
    page.locator(".list a").first.wait_for()
    cases = page.locator(".list a").evaluate_all("links => links.map((link) => link.href)")
    for address in (*(path.as_uri() for path in site.rglob("*.html")), *cases):
        page.goto(address)
        if "case.html#" in address or "side-by-side" in address:
            page.locator("#actions .command").first.wait_for()
        lines |= set(page.locator(".command code").all_text_contents())
    printed = {}
    for line in sorted(lines):
        if "--series backends" in line:  # it is the same for every recipe, so warm workers will do
            printed["backends"] = in_process(host.folder, *shlex.split(line)[1:]).check_returncode()
            continue
        name = re.search(r"bench (\w+)", line)[1]
        assert name not in printed, lines  # the event and its case agree
        printed[name] = host.shell(line, status=int(name in findings))
    assert "dtype float32" in (host.folder / printed["repro"].strip()).read_text(), printed["repro"]
    assert "Accepted 1 change" in printed["accept"]
    return printed


def test_the_cron_script_mails_each_bad_night_and_no_good_one(page, host, tmp_path):
    script = re.search(r"```sh\n(#!/bin/sh.*?)```", MANUAL, re.S)[1]
    site = tmp_path / "public_html/bench"
    for name, text in {
        "bench/.venv/bin/activate": "",
        "ext/bench.yaml": SUITE,
        "ext/twice.py": BINDING,
    }.items():
        host.write(name, text)

    def night(repeats, status):
        host.write("ext/twice.cpp", SOURCE % repeats)
        commit = host.shell("cd ~/ext; git init -q; git add .; git commit -qm Night; git rev-parse HEAD")
        mail = host.shell(script, status)
        assert ((host.folder / "good/twice.cpp").read_text() == SOURCE % repeats) == (status == 0)
        return mail, commit.split()[-1][:12]

    assert night(50, 0)[0] == ""
    mail, slower = night(2000, 1)
    for words in (f"At {slower}", ": slower, ", "A paired comparison confirmed it", "1 open regression"):
        assert words in mail

    printed = run_what_is_offered(page, host, site, findings={"diff"})
    assert printed.keys() == {"run", "repro", "accept", "diff"}
    assert ("1 ok" in printed["run"], "1 slower" in printed["diff"]) == (True, True)
    host.shell("bench regressions; rm bench-accepted.yaml")

    mail, broken = night("undeclared", 1)
    for words in (f"At {broken}", "broken, now error", "undeclared", f"At {slower}", "2 open regressions"):
        assert words in mail
    assert night(1, 0)[0] == ""

    # A run that exits with 0, and whose results never reach the disk.
    last = [run for run in open_store(host.folder / "results").runs if run.manifest.kind == "run"][-1]
    dated = {name: getattr(manifest(36_500), name) for name in ("id", "time")}
    writer.create(host.folder / "results", replace(last.manifest, **dated), last.cases())
    host.write("bench/.venv/bin/activate", 'bench() { [ "$1" = run ] || command bench "$@"; }')
    mail = night(3000, 2)[0]
    assert ("is unfinished" in mail, "No case" in mail, "No open" in mail) == (True, False, False)
    page.goto((site / "index.html").as_uri())
    expect(page.locator("h1")).to_have_text("No verdict on the latest run")


@pytest.fixture
def workflow(host):
    """A clone with its remote, and the workflow's scripts by name, but for the one that installs."""
    host.write("bench/suite.yaml", SUITE.replace("sources: twice.cpp, ", ""))
    host.write("bench/twice.py", REPEATED)
    host.env["SUITES"] = "suite.yaml"
    host.shell("git init -q --bare ~/origin; git init -q; git remote add origin ~/origin")
    host.shell("git add .; git commit -qm First")
    steps = YAML().load(ROOT / "docs/nightly.yml")["jobs"]["measure"]["steps"]
    fetch, *scripts = [step["run"] for step in steps if "run" in step][1:]
    host.shell(fetch, shell="bash")
    return host, scripts


def test_the_workflow_fails_on_a_slower_head(page, workflow):
    host, (*scripts, verdict) = workflow
    host.python("bench/nightly-torch/bin/python", "REPEATS=200")
    host.shell("\n".join(scripts), shell="bash")
    assert "slower" in host.shell(verdict, 1)
    printed = run_what_is_offered(page, host, host.folder / "site", findings={"compare"})
    assert printed.keys() == {"compare", "repro", "accept", "diff", "backends"}
    assert "1 slower" in printed["compare"]
    host.shell(f"{scripts[-1]}\n{verdict}")
    page.goto((host.folder / "site/backends.html").as_uri())
    expect(page.locator(".heat tbody tr")).to_have_count(1)


@needs_sampling
def test_the_workflow_with_counts_fails_on_more_instructions(page, workflow):
    host, (_, keep, publish, verdict) = workflow
    [step] = YAML().load(re.search(r"```yaml\n(.*?)```", MANUAL, re.S)[1])
    host.write("counters/sitecustomize.py", COUNTERS)
    for repeats in (0, 200):
        path = shlex.quote(f"{host.home}/counters:{ROOT}")
        host.python("bench/nightly-torch/bin/python", f"PYTHONPATH={path} REPEATS={repeats}")
        host.shell(f"{step['run']}\n{keep}", shell="bash")
    host.shell(publish)
    assert "more instructions" in host.shell(verdict, 1)
    printed = run_what_is_offered(page, host, host.folder / "site", findings={"diff"})
    assert printed.keys() == {"run", "repro", "accept", "diff", "backends"}
    [rerun] = open_store(host.folder / "reruns").find().read().results
    assert (rerun.time_ns, rerun.evidence.instructions > 0) == (None, True)
    assert "more instructions" in printed["diff"]
    host.shell(verdict)
