import json
import random
from functools import partial
from pathlib import Path

import pytest

from bench.commands.stored.importing import import_results
from bench.errors import BenchError
from bench.records import Figure
from bench.store.reader import open_store

HEADER = "commit,date,name,value\n"
CLEAN = HEADER + "a1,2026-03-01,load,1234.5\na1,2026-03-01,save,2\nb2,2026-03-14,load,1300\n"


def points(runs):
    return [
        (run.manifest.commit, run.manifest.commit_date[:16], r.case.name, r.figure or r.time_ns)
        for run in runs
        for r in run.results
    ]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "Nightly, by commit\n\n" + CLEAN.replace("\nb2", "\n,,,\n" + HEADER + "b2") + "# the end\n",
        "sep=;\nCommit;Date;Name;Value\na1;01.03.2026;load;1.234,5\na1;01.03.2026;save;2\nb2;14.03.2026;load;1.300",
        'value, name, date, commit,\n"1,234.5", load, 3/1/26, a1\n'
        '2e0,save,3/1/26,a1\n"1,300",load,3/14/26 0:00,b2',
        "commit\tdate\tname\tvalue\na1\t1 Mar 2026\tload\t1.2345 s\n"
        "a1\t46082\tsave\t2000 µs\nb2\t1773446400\tload\t1 300",
        HEADER + "b2,2026-03-14,load,1300\na1,2026/03/01,save,2\na1,2026-03-01T01:00+01:00,load,1234.5\n",
    ],
)
def test_a_sheet_as_people_save_it_reads_as_a_clean_one(imported, text):
    assert points(imported(text, unit="ms")) == [
        ("a1", "2026-03-01T00:00", "load", pytest.approx(1234.5e6)),
        ("a1", "2026-03-01T00:00", "save", 2e6),
        ("b2", "2026-03-14T00:00", "load", 1300e6),
    ]


def test_only_a_unit_of_time_makes_a_time(imported):
    rows = [
        f"a,2026-03-01,n{at},5,{unit}" for at, unit in enumerate(["", "MB", "ops/s", "us/iter", "Seconds"])
    ]
    (run,) = imported("\n".join(["commit,date,name,value,unit", *rows]), higher_is_better=True)
    assert [(r.time_ns, r.figure) for r in run.results] == [
        (None, Figure(5, "", True)),
        (None, Figure(5, "MB", True)),
        (None, Figure(5, "ops/s", True)),
        (5e3, None),
        (5e9, None),
    ]


def test_a_rate_is_better_when_higher_and_a_column_has_the_last_word(imported):
    units = ["ops/s,", "MB,", "FPS,", "GB per sec,", "ms/s,", "errors/s,no", "%,TRUE"]
    rows = [f"a,2026-03-01,n{at},5,{unit}" for at, unit in enumerate(units)]
    (run,) = imported("\n".join(["commit,date,name,value,unit,Higher is better", *rows]), lower="ms/s")
    assert [r.figure.higher_is_better for r in run.results] == [True, False, True, True, False, False, True]


@pytest.mark.parametrize(
    ("heading", "cell"),
    [
        ("value (min)", "12.5"),
        ("value [Median]", "12.5"),
        ("value", "12.5 ms ± 300 us"),
        ("value", "0.0125 +/- 0.001 s"),
        ("value", "12.5±3%"),
    ],
)
def test_a_statistic_or_an_uncertainty_is_no_unit(imported, heading, cell):
    (run,) = imported(f"commit,date,name,{heading}\na,2026-03-01,x,{cell}", unit="ms")
    assert run.results[0].time_ns == pytest.approx(12.5e6)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("a,2026-03-01,x,1min 30s,", "several parts"),
        ("a,2026-03-01,x,5,s", "the value is in s, and the heading says ms"),
        ("a,2026030112,x,5,", "'2026030112' is not a date"),
    ],
)
def test_what_could_be_misread_is_refused(imported, row, message):
    with pytest.raises(BenchError, match=message):
        imported(f"commit,date,name,value (ms),unit\n{row}")


def test_naming_the_unit_afterwards_does_not_store_a_history_twice(imported):
    imported(CLEAN, lower="")
    with pytest.raises(BenchError, match="'load' was imported with no unit before"):
        imported(CLEAN, unit="ms")


def test_durations_alone_can_be_better_when_higher(imported):
    assert points(imported(CLEAN, unit="h", higher_is_better=True))[1][3] == Figure(2, "h", True)


def test_imported_results_are_unchecked_and_have_null_axes(imported, results):
    run = imported(CLEAN.replace("value", "value (ms)"))[0]
    stored = open_store(results).runs[0].table().to_pylist()[0]
    for row in (run.results[0].public(), stored):
        assert (row["status"], row["time_ns"]) == ("unchecked", 1234.5e6)
        assert {row[name] for name in ("op", "backend", "mode", "dtype", "pass", "threads")} == {None}


def test_rows_keep_their_order_through_equal_dates_and_repeated_commits(imported):
    draw = random.Random(1)
    rows = [(f"c{draw.randrange(6)}", f"2026-03-0{1 + at // 10}", at + 1) for at in range(30)]
    text = [f"{commit},{date},x,{value}\n" for commit, date, value in rows]
    imported(HEADER + "".join(text[:15]), unit="ns")
    runs = imported(HEADER + "".join(text), unit="ns")
    assert [(commit, date[:10], value) for commit, date, _, value in points(runs)] == rows


def test_importing_again_adds_only_what_the_file_has_gained(imported):
    imported = partial(imported, unit="MB")
    first = imported(CLEAN)
    assert imported(CLEAN.replace(",", "\t")) == first
    grown = imported(CLEAN + "a1,2026-03-01,new,7\nb2,2026-03-14,load,1300\n")
    assert sorted(points(grown)[i][2] for i in range(5)) == ["load", "load", "load", "new", "save"]
    assert len(points(imported(CLEAN, series="other"))) == 8
    with pytest.raises(BenchError, match="imported as better when lower before"):
        imported(CLEAN, higher_is_better=True)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("c3,2026-03-15,load,fast", "line 5: 'fast' is not a number"),
        ("c3,2026-03-15,,1", "line 5: the name is missing"),
        ("c3,2026-03-15,load,-1", "line 5: .* above zero"),
        ("c3,2026-03-15,load,1e999", "line 5: .* not a measurement"),
        ("c3,2026-03-15,load,1,5", "line 5: it has 5 cells"),
        ("c3,2026-02-30,load,1", "line 5: '2026-02-30' is not a date"),
        ("c3,2026-13-01,load,1", "line 5: '2026-13-01' is not a date"),
        ("c3,March 2026,load,1", "line 5: 'March 2026' is not a date"),
        ("c3,2026-03-15 10:00 CST,load,1", "line 5: .* is not a date"),
        ("c3,01/04/2026,load,1", "line 5: '01/04/2026' is ambiguous.*--date-order"),
        ("c3,13/04/2026,load,1\nd4,04/14/2026,load,1", "line 6: .* another order"),
    ],
)
def test_a_bad_row_gives_its_line_and_nothing_is_imported(imported, results, row, message):
    with pytest.raises(BenchError, match=message):
        imported(CLEAN + row, unit="ms")
    assert not results.exists()


def test_an_option_settles_what_the_file_leaves_open(imported):
    text = HEADER + 'a,01/04/2026,x,"1,234"'
    with pytest.raises(BenchError, match=r"line 2: '1,234' is ambiguous.*--decimal"):
        imported(text, date_order="dmy")
    assert points(imported(text, date_order="dmy", decimal="comma", lower="")) == [
        ("a", "2026-04-01T00:00", "x", Figure(1.234))
    ]


def test_a_disk_that_fails_midway_leaves_nothing_imported(imported, results, monkeypatch):
    rename = Path.rename

    def fail_second(path, target):
        if open_store(results).runs:
            raise OSError(28, "full")
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", fail_second)
    with pytest.raises(BenchError, match="No space left"):
        imported(CLEAN, unit="ms")
    assert not [path for path in results.iterdir() if path.is_dir()]


def test_the_command_takes_all_of_its_files_or_none(bench, tmp_path):
    (tmp_path / "good.csv").write_text(CLEAN)
    (tmp_path / "bad.csv").write_text(HEADER + "a,never,x,1")
    refused = bench("import", "good.csv", "bad.csv")
    assert (refused.returncode, refused.stderr[:24]) == (2, "error: bad.csv: line 2: ")
    done = json.loads(bench("import", "good.csv", "--unit", "ms", "--json").stdout)
    assert (len(done["runs"]), done["added"], done["known"]) == (2, 3, 0)


@pytest.mark.parametrize("gap", ["", "n/a", "#N/A", "NaN", "-"])
def test_a_row_with_no_value_is_skipped_and_named(imported, tmp_path, gap):
    clean = points(imported(CLEAN, unit="ms"))
    (path := tmp_path / "gap.csv").write_text(CLEAN.replace("b2,", f"b2,2026-03-14,save,{gap}\nb2,"))
    done = import_results(path, results=tmp_path / "other", unit="ms")
    assert [remark.place for remark in done.skipped] == ["line 4"]
    assert points([stored.read() for stored in open_store(tmp_path / "other").runs]) == clean
