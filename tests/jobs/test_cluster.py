import os
import socket
from collections import Counter
from dataclasses import replace

import pytest

import bench
from bench.errors import BenchError
from bench.runner.cluster import dispatch
from bench.runner.cluster.suite_bundle import pack
from bench.runner.hardware.machine import describe_machine
from bench.store.reader import open_store
from bench.suite.load.loader import load_cases
from tests.jobs.dask_cluster import dask_cluster

# Each worker then has a machine key of its own, as if it were on another kind of machine.
OWN_KIND = "import platform\nplatform.machine = lambda: f'arch{os.getpid()}'"
KERNELS = """
    import beside

    def setup(x, name, log, fatal_from):
        original = os.path.dirname(log) + "/suite"
        assert not __file__.startswith(original) and not beside.__file__.startswith(original)
        assert "MALLOC_TRIM_THRESHOLD_" not in os.environ
        if not hasattr(beside, name):  # once for each case in a process
            setattr(beside, name, True)
            with open(log, "a+") as file:
                print(name, os.environ["DASK_PID"], file=file, flush=True)
                file.seek(0)
                visits = file.read().split().count(name)
            if visits in fatal_from:
                time.sleep(1.5)  # so that the caller has the visits before this one
                os.kill(int(os.environ["DASK_PID"]), 9)
                time.sleep(600)
        return x

    def kernel(x):
        return x * beside.FACTOR

    def reference(x, *_):
        return x * 2
"""


@pytest.fixture
def suite_of(write_suite, tmp_path):
    """A case for each name, which kills its Dask worker on these of its visits. Its input is a data file."""

    def write(**fatal_visits):
        code = {
            key: f"kernels.py:{name}"
            for key, name in (("call", "kernel"), ("setup",) * 2, ("reference",) * 2)
        }
        log = str(tmp_path / "visits.log")
        benchmarks = [
            {"name": name, "op": "custom", **code, "args": [{"file": "m.mtx"}, name, log, fatal]}
            for name, fatal in fatal_visits.items()
        ]
        folder = tmp_path / "suite"
        folder.mkdir()
        for path in (write_suite(benchmarks, KERNELS), tmp_path / "kernels.py"):
            path.rename(folder / path.name)
        (folder / "beside.py").write_text("FACTOR = 2")
        (folder / "m.mtx").write_text("%%MatrixMarket matrix array real general\n2 1\n1.5\n2.5\n")
        return folder / "suite.yaml"

    return write


def visits_logged(tmp_path):
    return [tuple(line.split()) for line in (tmp_path / "visits.log").read_text().splitlines()]


def test_with_one_of_two_workers_killed_every_case_is_stored_once_from_one_machine(suite_of, tmp_path):
    names = "fatal", "a", "b", "c"
    suite = suite_of(fatal=[3], a=[], b=[], c=[])  # in its last visit, after the gate and one round
    with dask_cluster(tmp_path, [OWN_KIND] * 2, "--no-nanny") as address:
        run = bench.run(suite, cluster=address, results=tmp_path / "results", rounds=2, visit_ms=1)
    assert [(r.case.name, r.status, len(r.samples_ns)) for r in run.results] == [(n, "ok", 2) for n in names]
    assert open_store(tmp_path / "results").find().read() == run
    visits = visits_logged(tmp_path)
    before = Counter(name for name, pid in visits if pid == visits[0][1])
    unfinished = [name for name in names if before[name] < 3 or name == "fatal"]
    assert Counter(name for name, pid in visits if pid != visits[0][1]) == dict.fromkeys(unfinished, 3)
    kinds = {name: replace(describe_machine(), arch=f"arch{pid}") for name, pid in visits}
    frame = bench.load(tmp_path / "results")
    assert list(zip(frame.name, frame.machine, strict=True)) == [(name, kinds[name].key) for name in names]
    assert run.manifest.machine_of(frame.machine[0]) == kinds["fatal"]


def test_a_case_that_kills_its_worker_twice_has_crashed_and_takes_no_other_with_it(suite_of, tmp_path):
    suite = suite_of(fatal=[1, 2, 3], innocent=[])
    with dask_cluster(tmp_path, [""]) as address:  # its nanny starts it again
        run = bench.run(suite, cluster=address, results=tmp_path / "results", rounds=1, visit_ms=1)
    assert [(r.status, r.time_ns is None) for r in run.results] == [("crashed", True), ("ok", False)]
    names = [name for name, _ in visits_logged(tmp_path)]
    assert names.count("fatal") == 2 and names[-3:] == ["fatal", "innocent", "innocent"]


def test_an_address_where_no_scheduler_is_gets_a_message(tmp_path, monkeypatch):
    monkeypatch.setattr(dispatch, "CONNECT_S", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(BenchError, match="no Dask scheduler answers"):
            bench.run("smoke", cluster=f"127.0.0.1:{closed.getsockname()[1]}", results=tmp_path / "results")
    assert not (tmp_path / "results").exists()


def test_luggage_has_what_the_code_imports_and_nothing_else(tmp_path):
    files = {
        "suites/s.yaml": f"benchmarks: [{{name: b, op: custom, call: '../lib/k.py:f', setup: 'pack.a:f',"
        f" reference: '{tmp_path}/far.py:f', args: [{{shape: [2]}}]}}]",
        "lib/k.py": "import torch, near",
        "lib/near.py": "",
        "far.py": "",
        "suites/pack/a.py": "from second import thing",
        "suites/second.py": "",
        "suites/unused.py": "",
        "suites/torch/__init__.py": "",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    (case,), empty, there = load_cases([tmp_path / "suites/s.yaml"]), tmp_path / "data", tmp_path / "there"
    empty.mkdir()
    bundle = pack([case], empty)
    assert {os.path.relpath(name, tmp_path) for name in bundle.code} == set(list(files)[1:6])
    bundle.unpack(there, empty)
    code = bundle.moved(case, there).code
    for function in (code.call, code.reference):
        path = (there / code.root / function.removesuffix(":f")).resolve()
        assert path.is_file() and path.is_relative_to(there)


def test_a_wait_for_the_first_worker_is_announced_once(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(dispatch, "WORKERS_S", 1)
    with dask_cluster(tmp_path, []) as address, pytest.raises(BenchError, match="has had no worker"):
        bench.run("linear", cluster=address, results=tmp_path / "results")
    assert caplog.text.count("the Dask scheduler has no worker; waiting up to 1 s") == 1
