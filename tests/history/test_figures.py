"""An imported figure has the words, the unit and the direction of its own metric."""

import pytest

from bench.commands.stored.accept import accept
from bench.commands.stored.regressions import regressions
from tests.history.figures import STEP_DAY, import_steps


def test_only_times_and_rates_are_slower_or_faster_and_all_keep_the_released_metric_name(tmp_path):
    changes = regressions(import_steps(tmp_path)).public()["changes"]
    assert {c["name"]: (c["direction"], c["unit"], c["metric"]) for c in changes} == {
        "load": ("slower", "ns", "time"),
        "requests": ("slower", "ops/s", "time"),
        "heap": ("worse", "MB", "time"),
        "hits": ("worse", "%", "time"),
        "waste": ("better", "%", "time"),
        "score": ("better", "ratio", "time"),
    }


def test_changes_of_different_metrics_are_never_averaged(tmp_path):
    [event] = regressions(import_steps(tmp_path)).public()["events"]
    assert event["summary"].split("; ") == [
        "load: slower, 2.0×",
        "requests: slower, −50.0%",
        "heap: worse, +50.0%",
        "hits: worse, −20.0%",
        "waste: better, −30.0%",
        "score: better, +25.0%",
    ]


def test_a_unit_named_ratio_is_shown_as_it_was_given(tmp_path, bench):
    shown = bench("regressions", "--results", import_steps(tmp_path)).stdout
    assert "80 ratio  100 ratio" in shown and "× base" not in shown


@pytest.mark.parametrize(
    ("unit", "factor", "blamed"), [("ms", 1.3, True), ("ops/s", 0.7, True), ("MB", 1.3, False)]
)
def test_the_machine_is_blamed_only_for_speeds(tmp_path, unit, factor, blamed):
    results = import_steps(tmp_path, {f"case{n}": (unit, "", factor) for n in range(10)})
    assert [event["machine_wide"] for event in regressions(results).public()["events"]] == [blamed]


def test_an_accepted_file_calls_a_figure_time_as_it_did_in_the_release(tmp_path):
    results, old, new = import_steps(tmp_path), tmp_path / "old.yaml", tmp_path / "new.yaml"
    old.write_text(f"accepted:\n- {{commit: c{STEP_DAY}, reason: r, metric: time}}\n")
    assert len(accept(None, "r", results, accepted=new)[0]) == 4
    assert new.read_text().count("metric: time") == new.read_text().count("commit:") == 3
    assert [regressions(results, accepted=path).findings for path in (old, new)] == [[], []]
