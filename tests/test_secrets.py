"""Plants made-up secrets by each route, and searches every output for any part of them."""

import json
import os
import shutil
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from bench.commands.stored.export import FORMATS, export
from bench.commands.stored.report import report
from bench.errors import NothingToMeasure
from bench.report.site.commands import Commands
from bench.store.reader import open_store

EARLIER_STORE = Path(__file__).parent / "fixtures" / "store-format-1-secrets"  # with the first five values
GIVEN = {
    "HF_TOKEN": "hf_Zq81LmNw47XcVb20RtYu",
    "GH_PAT": "ghp_K3jd9Wm2Qp7Lx5Nc8Ha",
    "INDEX": "https://ci:Tr0ub4dor@example.invalid/simple",
    "MIRROR": "Jd5mW8yHc31pGz6a",
}
INHERITED = {"MIRROR": "Vb7nQ2xLk90sTr4e", "LICENCE": "Ux4'e9\"Rk<2w&Fh7\nSb3Yt6Pq1Mz"}
SECRETS = [GIVEN["HF_TOKEN"], GIVEN["GH_PAT"], "Tr0ub4dor", GIVEN["MIRROR"], *INHERITED.values()]
PARTS = {secret[at : at + 6] for secret in SECRETS for at in range(len(secret) - 5)}
QUICK = "--threshold 300 --budget 600"
KERNELS = """
import os, torch
def values():
    return [os.environ.get(name, "") for name in ("HF_TOKEN", "GH_PAT", "INDEX", "MIRROR", "LICENCE")]
with open(os.environ["SEEN"], "a") as seen:
    print(repr(values()[:4]), file=seen)
def fine(x):
    with torch.profiler.record_function(values()[0]): return x * 2
def raises(x):
    raise RuntimeError(f"login failed: {values()}")
def cut(x):
    raise RuntimeError("x" * 592 + " " + os.environ.pop("MIRROR"))
def exits(x):
    raise SystemExit(" ".join(values()))
def crashes(x):
    print(os.environ["MIRROR"], "x" * 260, os.environ.get("HF_TOKEN"), os.environ["MIRROR"], flush=True)
    os.abort()
"""
COMPILER = """#!/bin/sh
case "$*" in *" -c "*)
  printf 'k.cpp:1: error: %0277d %s\\nerror: no licence %s\\n' 0 "$MIRROR" "$MIRROR"; exit 1;; esac
exec c++ "$@"
"""

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="it needs a POSIX shell")


def text_of(path):
    if path.suffix == ".parquet":
        return str(pq.read_table(path).to_pylist())
    return path.read_bytes().decode(errors="replace")


def leaks(folder):
    texts = {path.relative_to(folder): text_of(path) for path in folder.rglob("*") if path.is_file()}
    return {str(name): found for name, text in texts.items() if (found := [p for p in PARTS if p in text])}


class Project:
    """Everything that bench writes or prints goes to `out`."""

    def __init__(self, folder):
        self.folder, self.out = folder, folder / "out"
        self.out.mkdir()
        (folder / "kernels.py").write_text(KERNELS)
        (folder / "k.cpp").write_text("")
        for name, text in {
            "cxx": COMPILER,
            "bench": f'#!/bin/sh\nexec {sys.executable} -m bench "$@"',
        }.items():
            (folder / name).write_text(text)
            (folder / name).chmod(0o755)
        calls = "fine", "raises", "cut", "exits", "crashes"
        (folder / "suite.yaml").write_text(
            "benchmarks:\n"
            + "".join(
                f"- {{name: {name}, op: custom, call: 'kernels.py:{name}', args: [{{shape: [8]}}]}}\n"
                for name in calls
            )
            + "- {name: built, op: custom, call: torch.ops.k.f, sources: [k.cpp], args: [{shape: [8]}]}\n"
        )

    def shell(self, line, variables=INHERITED):
        places = {"GITHUB_STEP_SUMMARY": self.out / "summary.md", "SEEN": self.folder / "seen"}
        places |= {"PATH": f"{self.folder}:{os.environ['PATH']}", "CXX": self.folder / "cxx"}
        env = {name: value for name, value in os.environ.items() if name not in GIVEN} | places | variables
        done = subprocess.run(["sh", "-c", line], cwd=self.folder, env=env, capture_output=True, text=True)
        with (self.out / "terminal").open("a") as terminal:
            terminal.write(done.stdout + done.stderr)
        return done.stdout + done.stderr

    def publish(self, results):
        """In this process, whose environment has none of the secrets."""
        report(results, out=self.out / "site")
        for run in open_store(results).runs:
            report(results, run=run.manifest.id, single_file=True, out=self.out / run.manifest.id)
            for name in FORMATS:
                with suppress(NothingToMeasure):  # a format that holds only times
                    export(run.manifest.id, name, self.out / f"{run.manifest.id}.{name}", results)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def rerun_of(results, label, name):
    stored = open_store(results).find(label)
    row = next(row for row in stored.table().to_pylist() if row["name"] == name)
    return Commands().rerun(stored.manifest, row), row["id"]


def test_no_output_of_a_comparison_has_a_secret_and_its_rerun_gives_each_side_its_own(project):
    given = " ".join(f"--head-env '{name}={value}'" for name, value in (GIVEN | {"BLOCK": "64"}).items())
    printed = project.shell(
        f"bench compare suite.yaml {given} {QUICK} --results out/results --label c --markdown out/pr.md"
    )
    for expected in (
        "BLOCK is unset in base and '64' in head.",
        "GH_PAT is set differently.",
        "login failed: ['$HF_TOKEN', '$GH_PAT', '$INDEX', '$MIRROR', '$LICENCE'] (kernels.py:10)",
        "it exited, through sys.exit('$HF_TOKEN $GH_PAT $INDEX $MIRROR $LICENCE')",
        "x $HF_TOKEN $MIRROR",
        "0 $MIRRO | error: no licence $MIRROR",
    ):
        assert expected in printed
    rerun, _ = rerun_of(results := project.out / "results", "c", "fine")
    raises = rerun_of(results, "c", "raises")[1]
    project.shell(
        f"bench show --json --results out/results; bench repro {raises} --results out/results --out out/r"
    )
    assert "login failed" in (project.out / "r" / "repro.py").read_text()
    assert "login failed" in (project.out / "summary.md").read_text()

    first = set((seen := project.folder / "seen").read_text().splitlines())
    seen.unlink()
    assert "BASE_MIRROR" in project.shell(rerun, GIVEN) and not seen.exists()
    sides = {"BASE_MIRROR": INHERITED["MIRROR"], "HEAD_MIRROR": GIVEN["MIRROR"]}
    project.shell(f"{rerun} --budget 600", GIVEN | sides)
    assert set(seen.read_text().splitlines()) == first and len(first) == 2
    shutil.move(project.folder / "reruns", project.out)
    project.publish(results)
    assert not leaks(project.out)


def test_nor_has_a_call_in_the_users_own_process(project):
    (project.folder / "test_it.py").write_text(
        "import bench, kernels, torch\n"
        "def test_gated(checked_benchmark): checked_benchmark(kernels.raises, torch.ones(8))\n"
        "def test_plain(benchmark): benchmark(kernels.raises, 1)\n"
        "def test_time():\n"
        "    run = bench.time([torch.abs, kernels.raises], torch.ones(8), rounds=1, results='out/results')\n"
        "    open('out/time', 'w').write(f'{run} {run.results} {run._repr_html_()}')\n"
    )
    # pytest's own tracebacks are left out.
    python = f"env -u PYTEST_XDIST_WORKER {sys.executable}"  # or pytest-benchmark would turn itself off
    line = f"{python} -m pytest --bench-store out/results --tb=no -rN test_it.py"
    assert "2 failed, 1 passed" in project.shell(line, INHERITED | GIVEN)
    reasons = [r.reason for run in open_store(project.out / "results").runs for r in run.read().results]
    assert sum("login failed: ['$HF_TOKEN'" in str(reason) for reason in reasons) == 3
    project.publish(project.out / "results")
    assert not leaks(project.out)


def test_nor_has_a_refusal(project):
    (python := project.folder / "python").write_text('#!/bin/sh\necho "refused $GH_PAT $MIRROR" >&2; exit 1')
    python.chmod(0o755)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"ci:Tr0ub4dor@127.0.0.1:{closed.getsockname()[1]}"
        for line, expected in {
            f"compare suite.yaml --head-env {GIVEN['HF_TOKEN']}": "takes NAME=VALUE",
            f"compare suite.yaml --base ./python --base-env GH_PAT={GIVEN['GH_PAT']}": "$GH_PAT $MIRROR",
            "bisect suite.yaml --good ./python": "refused  $MIRROR",
            "snapshot made-up --python ./python": "refused  $MIRROR",
            f"run suite.yaml --cluster tcp://{address}": "tcp://***@127.0.0.1",
            f"run https://{address}/suite.yaml": "***@127.0.0.1",
        }.items():
            assert expected in project.shell(f"bench {line}")
    assert not leaks(project.out)


def test_nor_has_the_journal_of_an_unfinished_run(project):
    folder = next(Path(shutil.copytree(EARLIER_STORE, project.folder / "results")).glob("*4073ce"))
    (folder / "results.parquet").unlink()
    visit = {"case_id": "96382592e286d27b", "round": 0, "status": "error", "reason": f"as {GIVEN['GH_PAT']}"}
    (folder / "visits.jsonl").write_text(json.dumps(visit) + "\n")
    assert open_store(folder.parent).find("ran").read().results[0].reason == "as $GH_PAT"


def test_a_store_of_the_first_release_opens_whole_and_gives_none_away(project):
    assert len(leaks(EARLIER_STORE)) == 3
    results = Path(shutil.copytree(EARLIER_STORE, project.folder / "results"))
    printed = project.shell("bench show compared; bench show ran --json; bench diff compared ran", {})
    assert "login failed for $GH_PAT at $INDEX (kernels.py:3)" in printed
    assert "login failed for $GH_PAT at home" in printed  # inherited, and known only from the other run
    compared, ran = (stored.read() for stored in open_store(results).runs)
    assert [each.status for each in ran.results] == ["ok", "error", "error", "crashed"]
    assert compared.results[0].verdict.verdict == "same" and len(compared.results) == 4
    assert {compared.manifest.base.key, ran.manifest.build.key} == {"97d41d57c9d0"}  # as that release had it
    assert compared.manifest.details["differences"] == [
        "BLOCK is unset in base and '64' in head.",
        *(f"{name} is set differently." for name in sorted(GIVEN)),
    ]
    rerun, _ = rerun_of(results, "compared", "fine")
    assert '--base-env MIRROR="${BASE_MIRROR:?}" --head-env HF_TOKEN="${HF_TOKEN:?}"' in rerun
    project.publish(results)
    assert not leaks(project.out)
