import json

import pytest

from bench.commands.stored.importing import import_results
from bench.errors import BenchError
from bench.interop.readers import history_csv

HEADER = "commit,date,name,value,unit,notes\n"


def times(runs):
    return [result.time_ns / 1e6 for run in runs for result in run.results]


def with_notes(*notes):
    return HEADER + "".join(f"c{at},2026-03-0{at + 1},load,{at + 1},ms,{n}\n" for at, n in enumerate(notes))


@pytest.mark.parametrize(
    ("notes", "message"),
    [
        (["fine", '"after the upgrade', "fine"], "line 3: a quote opens a cell, and none closes it"),
        (["fine", '"', "x", '"', "x"], "line 3: a quote .* takes in the rows down to line 5"),
        (['"', '"'], "line 2: a quote .* down to line 3"),
        (["fine", '"new', 'a 15" screen'], "line 3: a quote"),
        (['"open', *["x" * 70_000] * 2], "line 2: a quote"),
    ],
)
def test_a_stray_quote_is_refused_at_its_line(imported, notes, message):
    with pytest.raises(BenchError, match=message):
        imported(with_notes(*notes))


def test_a_note_may_have_lines_commas_and_quotes(imported):
    notes = '"new disk,\nnew cable, 2 fans"', 'a 15" screen', '"the ""fast"" one"  '
    assert times(imported(with_notes(*notes))) == [1, 2, 3]
    assert times(imported('date,commit,load (ms),notes\n2026-04-01,d,4,"new:\n2 fans"'))[-1] == 4


@pytest.mark.parametrize(
    ("delimiter", "dates", "values"),
    [
        ("\t", ["14.03.2026", "15.03.2026"], ["987", "1.012"]),
        ("\t", ["2026-03-14", "2026-03-15"], ["1.003", "1.012"]),
        ("|", ["2026-03-14", "2026-03-15"], ["987", "1.012"]),
        (",", ["14.03.2026", "15.03.2026"], ["1.003", "1.012"]),
        (",", ["2026-03-14", "2026-03-15"], ["987", "1.012"]),
        (",", ["2026-03-14", "2026-03-15"], ["1.003.000", "1.012"]),
    ],
)
def test_a_point_that_may_group_thousands_needs_the_option(imported, delimiter, dates, values):
    rows = [
        ["commit", "date", "name", "value"],
        *(["a", d, "load", v] for d, v in zip(dates, values, strict=True)),
    ]
    text = "\n".join(map(delimiter.join, rows))
    with pytest.raises(BenchError, match=r"line \d: '1.0[\d.]+' is .*--decimal comma"):
        imported(text, unit="ms")
    assert times(imported(text, unit="ms", decimal="comma"))[1] == 1012


def test_three_decimals_as_a_program_writes_them_need_no_option(imported):
    text = "commit,date,name,value\na,2026-03-01,load,12.532\na,2026-03-01,save,880\nb,2026-03-02,load,13\n"
    assert times(imported(text, unit="ms")) == [12.532, 880, 13]


@pytest.mark.parametrize(
    "text",
    [
        "commit,date,name,value (ms),notes\na,2026-03-01,load,987,\nb,2026-03-02,load,1,012",
        "commit,date,name,value (ms),notes\na,2026-03-01,load,987,\nb,2026-03-02,load,12,5 ms",
        "commit,date,name,value,unit,notes\na,2026-03-01,load,987,ms\nb,2026-03-02,load,1,512.5,ms",
        "commit,date,name,value,runs\na,2026-03-01,load,987,5\nb,2026-03-02,load,1,512,",
        "commit,date,name,value,\na,2026-03-01,load,987,\nb,2026-03-02,load,1,512",
        "commit,date,load,save\na,2026-03-01,987,\nb,2026-03-02,1,012",
        "commit,date,load,save\na,2026-03-01,987,\nb,2026-03-02,1,512,",
        "Case Name,Execution Time,Peak Memory\nadd,987,\nmul,1,012",
    ],
)
def test_a_number_split_at_its_comma_is_refused(imported, text):
    with pytest.raises(BenchError, match=r"line 3: \d+,\d.* looks like one number"):
        imported(text, decimal="point")


@pytest.mark.parametrize(
    ("after", "warned"), [(["", "512"], ["line 3"]), (["100", "012"], ["line 3"]), (["100", "512"], [])]
)
def test_a_number_in_the_next_column_is_doubted_only_if_it_is_out_of_place(tmp_path, results, after, warned):
    rows = "".join(f"c{at},2026-03-01,load,{at + 1},{cell}\n" for at, cell in enumerate(after))
    (tmp_path / "h.csv").write_text("commit,date,name,value,host\n" + rows)
    done = import_results([tmp_path / "h.csv"], results=results, unit="ms")
    assert (done.added, [warning.place for warning in done.warnings]) == (2, warned)


@pytest.mark.parametrize("date", ["9999-12-31", "0001-01-01T00:00+14:00", "31.12.1026"])
def test_a_date_far_out_of_range_is_refused(imported, date):
    with pytest.raises(BenchError, match=r"line 2: .* is not a date"):
        imported(f"{HEADER}a,{date},load,1,ms")


def test_too_many_names_are_refused_where_the_limit_is_passed(imported, monkeypatch):
    monkeypatch.setattr(history_csv, "MAX_BENCHMARKS", 3)
    with pytest.raises(BenchError, match="line 5: there are more than the limit of 3 names"):
        imported(HEADER + "".join(f"a,2026-03-01,n{at},1\n" for at in range(9)))


def test_reruns_of_many_commits_in_turn_are_each_stored_once(imported):
    text = HEADER + "".join(f"c{at % 7},2026-03-01,load,{1 + at // 14},ms\n" for at in range(21))
    assert len(imported(text)) == len(imported(text)) == 21


def test_the_command_names_what_it_skips(bench, tmp_path):
    (tmp_path / "h.csv").write_text("z,2026-02-01,load,9,ms\n" + with_notes("") + "# a remark\n" * 7)
    assert bench("import", "h.csv").stderr.splitlines() == [
        "skipped: h.csv: line 1: above the header",
        "skipped: h.csv: line 4, line 5, line 6, line 7, line 8 and 2 more: a comment",
    ]
    skipped = json.loads(bench("import", "h.csv", "--json").stdout)["skipped"]
    assert (len(skipped), skipped[-1]) == (8, {"file": "h.csv", "place": "line 10", "reason": "a comment"})
