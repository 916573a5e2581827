"""What a release offered keeps working. The fixtures are only ever added to."""

import inspect
import json
from pathlib import Path

import pytest

import bench as api
from bench.commands.app import app, load_command
from bench.serialisation import to_json
from bench.store.reader import open_store
from bench.suite.load.loader import load_cases

FIXTURES = Path(__file__).parent / "fixtures"
STORES = sorted(path.parent for path in FIXTURES.glob("store-*/expected.json"))


def holds(found, expected):
    """A later release may add fields, and may change none."""
    if isinstance(expected, dict):
        return all(name in found and holds(found[name], value) for name, value in expected.items())
    if isinstance(expected, list):
        return len(found) == len(expected) and all(map(holds, found, expected))
    return found == expected


def opened(store):
    runs = [stored.read() for stored in open_store(store).runs]
    documents = {
        run.manifest.label: {
            "manifest": to_json(run.manifest),
            "finished": run.finished,
            "results": [result.public() | {"samples_ns": result.samples_ns} for result in run.results],
        }
        for run in runs
    }
    return json.loads(json.dumps(documents))


def surface():
    commands = {each.name: load_command(each.name) for each in app.registered_commands}
    options = {name: [word for p in each.params for word in p.opts] for name, each in commands.items()}
    functions = {name: getattr(api, name) for name in dir(api) if name.islower()}
    return {
        **{f"bench {name}": [w for w in words if w.startswith("-")] for name, words in options.items()},
        **{
            f"bench.{name}": [p for p in inspect.signature(function).parameters if not p.startswith("_")]
            for name, function in functions.items()
        },
    }


@pytest.mark.parametrize("store", STORES, ids=lambda path: path.name)
def test_stored_runs_open_whole_and_every_reader_takes_them(store, bench):
    expected, found = json.loads((store / "expected.json").read_text()), opened(store)
    assert list(found) == list(expected)
    assert [label for label in expected if not holds(found[label], expected[label])] == []
    assert len(api.load(store)) == sum(len(run["results"]) for run in expected.values())
    for label in expected:
        assert api.export(label, "csv", results=store).text.count("\n") > len(expected[label]["results"])
    for command, status in (("report", 0), ("regressions", 1)):  # each store has a case that never worked
        done = bench(command, "--results", store)
        assert (done.returncode, "damaged" in done.stderr) == (status, False)


def test_a_suite_keeps_the_ids_that_its_stored_runs_have():
    stored = open_store(FIXTURES / "store-format-1").find("sealed").cases()
    assert [case.id for case in load_cases([FIXTURES / "example.yaml"])] == [case.id for case in stored]


def test_no_command_option_function_or_argument_is_gone():
    now, released = surface(), json.loads((FIXTURES / "surface.json").read_text())
    assert [(name, word) for name, words in released.items() for word in words if word not in now[name]] == []
