"""The command, as a user runs it."""

import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest

from bench.commands.measuring.invocation import commit_and_date
from bench.commands.terminal.exit_status import Policy
from bench.records import Case, KnownFault, Result

SUITE = """
- {name: pool, op: max_pool2d, params: {input: 1x8x16x16, kernel_size: 2}, backend: [dense, mkldnn, csr]}
- {name: "[bold]\\e[2Jodd", op: custom, call: "kernels.py:kernel", reference: torch.exp, args: [{shape: 9}]}
"""
KERNELS = "def kernel(x):\n    print('noise')\n    return x.exp() + 1"


def test_run_show_and_report_agree(bench, write_suite, tmp_path):
    suite = write_suite(SUITE, KERNELS)
    ran = bench(
        "run", suite, "--json", "--label", "first", "--commit", "abc", env={**os.environ, "TOKEN": "s3cret"}
    )
    assert ran.returncode == 1, ran.stderr
    results = json.loads(ran.stdout)["results"]
    assert [(r["status"], r["time_ns"] is not None, r["rounds"]) for r in results] == [
        ("ok", True, 9),
        ("ok", True, 9),
        ("unsupported", False, 0),
        ("wrong", False, 0),
    ]
    listed = json.loads(bench("list", suite, "--json").stdout)["cases"]
    assert all(case.items() <= result.items() for case, result in zip(listed, results, strict=True))
    assert json.loads(bench("show", "first", "--json").stdout) == json.loads(ran.stdout)
    assert "s3cret" not in next(tmp_path.glob("results/*/manifest.json")).read_text()

    table = bench("show").stdout
    for text in ("1.00x", "GB/s", "fastest", "[bold]\\x1b[2Jodd", "max_pool2d does not take the layout"):
        assert text in table
    assert "4 cases: 2 ok, 1 wrong, 1 unsupported" in table
    assert "mkldnn" in (tmp_path / bench("report").stdout.strip()).read_text()


def test_check_stores_nothing_and_draws_a_bar_on_a_terminal(write_suite, tmp_path):
    leader, follower = pty.openpty()
    command = [sys.executable, "-m", "bench", "check", write_suite(SUITE, KERNELS), "-k", "pool", "--json"]
    env = {**os.environ, "TERM": "xterm", "COLUMNS": "120"}
    done = subprocess.run(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=follower, env=env, check=True)
    assert b"checking: pool " in os.read(leader, 2**16)
    assert [r["time_ns"] for r in json.loads(done.stdout)["results"]] == [None] * 3
    assert not (tmp_path / "results").exists()


def test_smoke_passes(bench):
    done = bench("run", "smoke", "--rounds", "1", "--visit-ms", "1", "--require", "mkldnn,sparse_bsr")
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize(
    ("args", "status", "message"),
    [
        (["list", "smok"], 2, "did you mean 'smoke'"),
        (["run", "smoke", "--backend", "mkldn"], 2, "did you mean 'mkldnn'"),
        (["run", "smoke", "--python", "nowhere"], 2, "no Python interpreter at nowhere"),
        (["run", "smoke", "--commit-date", "1/2/26"], 2, "2026-03-31"),
        (["run", "--resume"], 2, "no unfinished run"),
        (["run", "smoke", "-k", "nothing"], 3, "nothing was checked or measured"),
        (["check", "smoke", "--fail-on", "uncheked"], 2, "did you mean 'unchecked'"),
        (["show"], 2, "no runs in results"),
    ],
)
def test_bad_usage_names_its_cause_and_stores_nothing(bench, tmp_path, args, status, message):
    done = bench(*args)
    assert (done.returncode, done.stdout) == (status, "")
    assert message in done.stderr
    assert not (tmp_path / "results").exists()


def test_listing_imports_nothing_heavy():
    script = (
        "import sys; from bench.commands.app import app; app(['list', 'smoke'], standalone_mode=False)\n"
        "assert not {'torch', 'pandas', 'scipy', 'numpy', 'plotly', 'pyarrow'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, check=False).returncode == 0


@pytest.mark.parametrize(
    ("statuses", "expect", "fail_on", "require", "status"),
    [
        (["ok", "unsupported", "unchecked"], None, None, None, 0),
        (["ok", "timeout"], None, None, None, 1),
        (["wrong"], "wrong", None, None, 0),
        (["crashed"], "wrong", None, None, 1),
        (["ok"], "wrong", None, None, 0),
        (["unsupported", "unchecked"], None, None, None, 3),
        (["ok", "unchecked"], None, ["unchecked"], None, 1),
        (["ok"], None, None, ["dense,MPS"], 1),
    ],
)
def test_exit_status(statuses, expect, fail_on, require, status):
    case = Case("id", "suite", "name", "custom", expect=expect and KnownFault(expect, "known"))
    assert Policy.parse(fail_on, require).exit_status([Result(case, each) for each in statuses]) == status


def test_a_name_that_moves_is_stored_as_its_hash(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2026-03-01T12:00:00+01:00")
    identity = "-c", "user.name=test", "-c", "user.email=test@example.invalid"
    for command in (["init"], [*identity, "commit", "--allow-empty", "-m", "first"]):
        subprocess.run(["git", *command], check=True, capture_output=True)
    head = subprocess.check_output(["git", "rev-parse", "HEAD"], text=True).strip()
    assert commit_and_date("HEAD", None) == (head, "2026-03-01T11:00:00+00:00")
    assert commit_and_date(head[:8], "2026-04-01") == (head[:8], "2026-04-01T00:00:00+00:00")
    assert commit_and_date("elsewhere", None) == ("elsewhere", None)


def test_a_narrow_encoding_a_typed_unit_and_the_start_of_an_id_are_no_obstacle(bench):
    store = Path(__file__).parents[1] / "fixtures" / "store-format-1"
    run_id = min(path.name for path in store.iterdir())
    narrow = {**os.environ, "PYTHONIOENCODING": "ascii"}
    done = bench("diff", run_id[:-2], "sealed", "--threshold", "20%", "--results", store, env=narrow)
    assert "at a threshold of 20%" in done.stdout and "?s" in done.stdout and not done.stderr


@pytest.mark.parametrize("command", ["run", "compare"])
def test_an_empty_selection_gives_json_of_the_usual_shape(bench, command):
    store = Path(__file__).parents[1] / "fixtures" / "store-format-1-kinds"
    usual = bench("show", {"run": "sharded", "compare": "compared"}[command], "--results", store, "--json")
    empty = bench(command, "smoke", "-k", "nothing", "--json")
    assert (empty.returncode, set(json.loads(empty.stdout))) == (3, set(json.loads(usual.stdout)))


@pytest.mark.parametrize("address", ["http://127.0.0.1:1", "tls://127.0.0.1:1"])
def test_an_address_that_dask_cannot_use_is_one_line(bench, address):
    done = bench("run", "smoke", "--cluster", address)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["list", "smoke", "-k", "conv", "-k", "mkldnn"], "-k takes one value, and was given 2 times; join"),
        (["compare", "smoke", "--head=a", "--head", "b"], "--head takes one value"),
    ],
)
def test_no_value_of_an_option_is_dropped_unsaid(bench, arguments, message):
    done = bench(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


def test_lists_and_flags_may_be_repeated(bench):
    done = bench("list", "smoke", "--backend", "dense", "--backend", "mkldnn", "--json", "--json")
    assert {case["backend"] for case in json.loads(done.stdout)["cases"]} == {"dense", "mkldnn"}
