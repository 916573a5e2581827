"""From a store to its events."""

import json
from dataclasses import replace

import pytest

from bench.commands.stored.regressions import regressions
from bench.errors import BenchError
from bench.records import Figure, KnownFault
from tests.history.nights import against, commit, evidenced, ratio, timed, write
from tests.history.year import commit as years_commit
from tests.history.year import write_year
from tests.report.stores import MACHINE, manifest, result, store

OTHER = replace(MACHINE, cpu="Another CPU")
STEP = [(12, 1.3)]


def told(folder, key="changes", *fields, **options):
    listed = regressions(folder, **options).public()[key]
    return [tuple(each[field] for field in fields or ("commit", "direction", "state")) for each in listed]


def test_a_step_has_its_commits_size_and_interval(tmp_path):
    runs = write(tmp_path, range(24), lambda n: [timed(n, steps=STEP), timed(n, "steady")])
    [change] = regressions(tmp_path).public()["changes"]
    assert (change["name"], change["id"], change["run"]) == ("conv", runs[0].results[0].case.id, runs[12].id)
    assert (change["previous_commit"], change["commit"]) == (commit(11), commit(12))
    assert change["ratio_low"] < 1.3 < change["ratio_high"] < 1.32
    assert told(tmp_path, threshold=35) == []


def test_a_step_that_was_undone_is_closed_with_its_undoing(tmp_path):
    write(tmp_path, range(30), lambda n: [timed(n, steps=[(10, 1.3), (20, 1 / 1.3)])])
    assert told(tmp_path) == [(commit(10), "slower", "closed"), (commit(20), "faster", "closed")]


def test_the_planted_story_is_told_one_event_a_cause(tmp_path):
    turns = write_year(tmp_path, nights=60, cases=200)
    found = regressions(tmp_path)
    events = [event for event in found.public()["events"] if event["state"] == "open"]
    assert events[0]["summary"] == "2 of 5 channels_last max_pool2d at 4 threads: broken, now wrong"
    at = {event["commit"]: event["summary"] for event in events}
    assert at[years_commit(turns["grouped"])].startswith("all 10 mkldnn conv2d with groups: slower, +2")
    assert at[years_commit(turns["memory"])] == "all 10 dense linear: more memory, +50.0%"
    assert [odd.run.manifest.commit for odd in found.outlier_runs] == [years_commit(turns["bad night"])]


def test_an_event_keeps_its_id_as_others_come_and_as_its_state_changes(tmp_path):
    def ids_after(nights):
        write(tmp_path, nights, lambda n: [timed(n, steps=[*STEP, (24, 1 / 1.3)]), timed(n, "b", [(18, 3)])])
        return {at: (name, state) for at, name, state in told(tmp_path, "events", "commit", "id", "state")}

    seen = [ids_after(nights) for nights in (range(13), range(13, 24), range(24, 30))]
    names, states = zip(*(each[commit(12)] for each in seen), strict=True)
    assert (len(set(names)), states) == (1, ("unconfirmed", "open", "closed"))
    assert len({name for name, _ in seen[-1].values()}) == 3


def test_machines_that_run_on_different_commits_share_an_event_and_no_series(tmp_path):
    write(tmp_path, range(0, 30, 2), lambda n: [timed(n, steps=[(13, 1.3)])])
    write(tmp_path, range(1, 30, 2), lambda n: [timed(n, steps=[(0, 3), (13, 1.3)])], machine=OTHER)
    [event] = regressions(tmp_path).events
    assert (event.previous.manifest.commit, event.run.manifest.commit) == (commit(12), commit(13))
    assert (len(event.machines), [round(change.ratio, 1) for change in event.changes]) == (2, [1.3, 1.3])


def test_a_spike_on_the_eve_of_a_shared_step_makes_no_second_event(tmp_path):
    sizes = {name: 1.2 + 0.01 * number for number, name in enumerate("abcdefghijklmnop")}
    write(
        tmp_path, range(24), lambda n: [timed(n, k, [(11 if k == "h" else 12, v)]) for k, v in sizes.items()]
    )
    assert told(tmp_path, "events", "commit") == [(commit(12),)]


@pytest.mark.parametrize(("moved", "machine_wide"), [(10, True), (4, False)])
def test_everything_moving_at_once_is_put_down_to_the_machine(tmp_path, moved, machine_wide):
    write(tmp_path, range(24), lambda n: [timed(n, str(k), STEP if k < moved else ()) for k in range(10)])
    assert told(tmp_path, "events", "machine_wide") == [(machine_wide,)]


def test_history_follows_commit_dates_so_that_old_commits_can_be_filled_in(tmp_path):
    for ran, night in enumerate([*range(0, 24, 2), *range(1, 24, 2)]):
        store(
            tmp_path,
            [timed(night, steps=[(13, 1.3)])],
            ran,
            commit=commit(night),
            commit_date=manifest(night).time,
        )
    assert told(tmp_path) == [(commit(13), "slower", "open")]


def test_series_are_read_apart(tmp_path):
    write(tmp_path, range(12), lambda n: [timed(n)])
    write(tmp_path, range(12, 36), lambda n: [timed(n, steps=[(0, 2), (24, 2)])], series="trial")
    assert told(tmp_path, series="default") == []
    assert told(tmp_path, series="trial") == [(commit(24), "slower", "open")]
    with pytest.raises(BenchError, match="did you mean 'trial'"):
        regressions(tmp_path, series="trail")


def test_ratios_are_history_without_the_drift_and_start_anew_with_the_base(tmp_path):
    write(tmp_path, range(28), lambda n: [ratio(n, STEP)], **against("old"))
    assert told(tmp_path) == [(commit(12), "slower", "open")]
    write(tmp_path, range(28, 40), lambda n: [ratio(n, [(0, 2)])], **against("new"))
    assert told(tmp_path) == [(commit(12), "slower", "ended")]


def test_a_case_that_left_the_suite_long_ago_keeps_no_job_red(tmp_path):
    write(tmp_path, range(24), lambda n: [timed(n, steps=STEP)])
    write(tmp_path, [30, 60], lambda n: [timed(n, "new")])
    assert told(tmp_path, "changes", "state") == [("open",)]
    write(tmp_path, [61, 62], lambda n: [timed(n, "new")])
    assert told(tmp_path, "changes", "state") == [("ended",)]


@pytest.mark.parametrize("kind", ["run", "compare"])
def test_a_regression_stays_open_when_the_kind_of_cpu_changes(tmp_path, kind):
    old, new = (against(name) if kind == "compare" else {} for name in ("avx2", "avx512"))
    make = ratio if kind == "compare" else timed
    write(tmp_path, range(24), lambda n: [make(n, steps=STEP)], **old)
    write(tmp_path, range(24, 70), lambda n: [make(n, steps=STEP)], machine=OTHER, **new)
    assert told(tmp_path) == [(commit(12), "slower", "open")]


def test_another_base_folder_or_version_of_its_extension_is_another_base(tmp_path):
    def nights(first, factor, contents, version):
        def results(night):
            made = ratio(night, [(0, factor)])
            return [replace(made, verdict=replace(made.verdict, base_extensions=(f"ext {version}",)))]

        write(tmp_path, range(first, first + 8), results, **against("b"), details={"base_contents": contents})

    nights(0, 0.3, "one", "1.0")
    nights(8, 0.6, "two", "1.0")
    nights(16, 1.0, "two", "1.1")
    found = regressions(tmp_path)
    assert (found.changes, len({each.series.base for each in found.analyses})) == ([], 3)


def test_a_fall_is_a_regression_where_higher_is_better_and_so_is_a_zero(tmp_path):
    def figure(night):
        value = 0 if night in (3, 23) else 500 if night < 12 else 400
        return [replace(result("", None, "unchecked"), figure=Figure(value, "ops/s", True))]

    write(tmp_path, range(24), figure, kind="import")
    assert told(tmp_path, "changes", "commit", "direction", "ratio", "state") == [
        (commit(3), "slower", 0, "closed"),
        (commit(12), "slower", pytest.approx(0.8), "open"),
        (commit(23), "slower", 0, "open"),
    ]
    assert "conv 1x8x8x8: slower, now 0 ops/s" in [
        summary for (summary,) in told(tmp_path, "events", "summary")
    ]


@pytest.mark.parametrize(
    ("sizes", "expected"),
    [
        ([100, 110], [(1, False, "open")]),
        ([100, 110, 100], [(1, False, "closed"), (2, False, "closed")]),
        ([100, 100, 103, 106, 106], [(3, True, "open")]),
        ([100, 97, 103], [(2, False, "open")]),
        ([100, 104, 100], []),
    ],
)
def test_an_exact_metric_needs_one_run(tmp_path, sizes, expected):
    write(tmp_path, range(len(sizes)), lambda n: [evidenced(timed(n), peak_bytes=sizes[n] * 2**20)])
    assert told(tmp_path, "others", "commit", "creep", "state") == [
        (commit(n), *rest) for n, *rest in expected
    ]


@pytest.mark.parametrize(
    ("letters", "expected"),
    [
        ("oooww", [(3, "broken", "open")]),
        ("oooow", [(4, "broken", "open")]),
        ("ootoo", [(2, "broken", "closed"), (3, "fixed", "closed")]),
        ("oowcw", [(2, "broken", "open")]),
        ("ootct", [(2, "broken", "open")]),
        ("ootwtw", [(2, "broken", "closed"), (3, "broken", "open")]),
        ("twuo", [(0, "broken", "closed"), (1, "broken", "closed"), (3, "fixed", "closed")]),
        ("oowwo", [(2, "broken", "closed"), (4, "fixed", "closed")]),
        ("oowuu", [(2, "broken", "open")]),
        ("w", [(0, "broken", "open")]),
        ("wwwoo", [(0, "broken", "closed"), (3, "fixed", "closed")]),
        ("wwk", [(0, "broken", "closed")]),
        ("uuu", []),
        ("kko", [(2, "fixed", "open")]),
        ("oou", [(2, "broken", "open")]),
        ("ookk", []),
        ("oowwkk", [(2, "broken", "closed")]),
    ],
)
def test_changes_of_status(tmp_path, letters, expected):
    words = {"o": "ok", "w": "wrong", "t": "timeout", "c": "crashed", "u": "unsupported", "k": "wrong"}

    def results(night):
        made = result(status=words[letters[night]])
        known = KnownFault("wrong", "known") if letters[night] == "k" else None
        return [replace(made, case=replace(made.case, expect=known))]

    write(tmp_path, range(len(letters)), results)
    assert told(tmp_path, "others") == [(commit(night), *rest) for night, *rest in expected]


def test_memory_and_accuracy_have_steps_too_but_not_where_they_are_negligible(tmp_path):
    def results(night):
        factor = 4 if night >= 12 else 1
        return [
            evidenced(timed(night), peak_bytes=factor * 2**20, bound_used=factor * 0.1),
            evidenced(timed(night, "tiny"), peak_bytes=(factor - 1) * 64, bound_used=factor * 0.001),
        ]

    write(tmp_path, range(24), results)
    four = pytest.approx(4, rel=1e-5)
    expected = [("conv", "more memory", four), ("conv", "less accurate", four)]
    assert told(tmp_path, "others", "name", "direction", "ratio") == expected


def test_a_new_scale_for_accuracy_raises_no_alert_and_has_steps_of_its_own(tmp_path):
    def results(night):
        if night < 12:
            return [evidenced(timed(night), bound_used=0.02)]
        return [evidenced(timed(night), bound_used=0.1 if night < 24 else 0.4, bound_scale="floor")]

    write(tmp_path, range(36), results)
    assert told(tmp_path, "others", "direction", "ratio") == [("less accurate", pytest.approx(4, rel=1e-5))]


def test_damaged_and_unfinished_runs_are_named_and_the_rest_is_read(tmp_path):
    runs = write(tmp_path, range(24), lambda n: [timed(n, steps=STEP)])
    (tmp_path / runs[3].id / "results.parquet").write_text("")
    (tmp_path / runs[4].id / "manifest.json").write_text("{")
    dated = tmp_path / runs[5].id / "manifest.json"
    dated.write_text(json.dumps(json.loads(dated.read_text()) | {"commit_date": "soon"}))
    unfinished = store(tmp_path, [timed(0, steps=[(0, 9)])], 24, visited=1)
    found = regressions(tmp_path)
    for name in (*(run.id for run in runs[3:6]), unfinished.manifest.id):
        assert sum(name in message for message in found.timeline.skipped) == 1
    assert [change.state for change in found.changes] == ["open"]


def test_a_newer_format_is_refused(tmp_path):
    path = store(tmp_path, [timed(0)]).folder / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 99}))
    with pytest.raises(BenchError, match="upgrade bench"):
        regressions(tmp_path)


@pytest.mark.parametrize("threshold", [0, -1, float("nan"), float("inf")])
def test_a_threshold_must_be_a_positive_number(tmp_path, threshold):
    with pytest.raises(BenchError, match="--threshold"):
        regressions(tmp_path, threshold=threshold)
