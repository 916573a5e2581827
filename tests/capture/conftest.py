import shutil
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from bench.commands.measuring.measurement import stage_data
from bench.commands.suites.capture import capture
from bench.runner.visits.gate_visit import gate_case
from bench.suite.load.loader import load_cases


@pytest.fixture(autouse=True)
def nets(tmp_path, monkeypatch):
    """The tests run in a folder that has the models."""
    shutil.copy(Path(__file__).with_name("nets.py"), tmp_path)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def captured(worker, workspace):
    """What a capture says, with the suite's benchmarks."""

    def run(model, inputs, out="net.yaml", **options):
        done = capture(f"nets.py:{model}", inputs, out, **options, _on=(worker, workspace))
        return done, YAML(typ="safe").load(Path(out))["benchmarks"]

    return run


@pytest.fixture
def failures(worker, workspace):
    """Gates a suite, and gives each case that is not ok."""

    def run(select=None, suite="net.yaml"):
        cases = load_cases([suite], select)
        assert cases
        stage_data(cases, workspace)
        visits = [(case, gate_case(worker, case)) for case in cases]
        return [(c.name, c.backend, made.status, made.reason) for c, made in visits if made.status != "ok"]

    return run
