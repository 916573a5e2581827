import pytest

from bench.records import Run
from bench.report.text.markdown import run_markdown
from bench.report.views.run import RunView
from bench.report.views.tables import BackendRanking
from tests.report.stores import in_turns, manifest, result


def table(*results):
    [only] = RunView(results).tables
    return only


def test_backends_share_a_row_with_dense_first_and_the_fastest_marked():
    made = table(result("mkldnn", 50.0), result("dense", 100.0))
    [row] = made.lines
    assert made.backends == ("dense", "mkldnn")
    assert (row.cells["mkldnn"].fastest, row.cells["mkldnn"].speedup) == (True, 2)
    assert not row.cells["dense"].fastest


def test_an_unchecked_time_neither_wins_nor_is_the_baseline():
    [row] = table(result("dense", 1.0, "unchecked"), result("native", 50.0), result("mkldnn", 60.0)).lines
    assert [backend for backend, cell in row.cells.items() if cell.fastest] == ["native"]
    assert [cell.speedup for cell in row.cells.values()] == [None, None, pytest.approx(50 / 60)]


def test_ranks_and_speed_ups_from_turns_decide_and_a_tie_is_no_win():
    made = table(
        *in_turns(
            (result("dense", 100.0), 3),
            (result("native", 10.0), 3, 0.9, 1.2),
            (result("mkldnn", 50.0), 1, 1.0, 4.0),
            (result("channels_last", 70.0), 1, 1.9, 2.1),
        )
    )
    cells = made.lines[0].cells.values()
    assert [cell.fastest_text for cell in cells] == [""] * 2 + ["tied for fastest"] * 2
    assert [cell.as_baseline for cell in cells] == [False, True, True, False]
    assert (made.lines[0].cells["mkldnn"].speedup, made.lines[0].cells["native"].interval) == (2, (0.9, 1.2))
    assert [(each.wins, each.ties) for each in made.rankings] == [(0, 0), (0, 0), (0, 1), (0, 1)]


def test_an_earlier_run_has_ties_too():
    [row] = table(result("dense", 100.0), result("native", 98.0), result("mkldnn", 104.0)).lines
    assert [cell.tied for cell in row.cells.values()] == [True, True, False]


def test_modes_and_rivals_are_ranked_with_their_row_and_follow_it():
    made = table(
        result("dense", 100.0, rival="old"),
        result("dense", 1.0, name="other"),
        result("dense", 50.0, rival="new"),
        result("dense", 25.0, rival="new", mode="compile"),
    )
    assert [(row.details, row.continues, row.cells["dense"].speedup) for row in made.lines] == [
        (("old", "eager"), False, None),
        (("new", "eager"), True, 2),
        (("new", "compile"), True, 4),
        (("eager",), False, None),
    ]
    assert [(each.name, each.wins) for each in made.rankings] == [
        ("old", 0),
        ("new", 0),
        ("new compile", 1),
    ]


def test_markdown_has_each_rank_and_speed_up():
    row = (result("native", 9.0), 1, 1.9, 2.1), (result("mkldnn", 9.0), 1, 1.8, 2.2)
    text = run_markdown(
        Run(manifest(), (*in_turns((result("dense", 20.0), 3), *row), result(time_ns=1.0, name="old")))
    )
    assert [line.split(" | ")[5:7] for line in text.splitlines()[-4:]] == [
        ["3", "baseline"],
        ["1 (tied)", "2.00x (1.90 to 2.10)"],
        ["1 (tied)", "1.99x (1.80 to 2.20)"],
        ["", ""],
    ]


def test_a_backend_with_no_rival_wins_nothing():
    assert table(result("dense", 1.0), result("mkldnn", status="wrong")).rankings == []


def test_a_row_names_the_axes_that_vary_and_the_table_those_that_do_not():
    made = table(result(threads=1), result(threads=4))
    assert [row.details for row in made.lines] == [("1 thread",), ("4 threads",)]
    assert made.shared_axes == ("float32", "eager", "forward")


def test_rows_with_one_label_are_told_apart_by_their_matrix():
    made = table(*(result(params={"eps": eps}, matrix={"eps": eps}) for eps in (1, 2)))
    assert [row.details for row in made.lines] == [("eps=1",), ("eps=2",)]


def test_cases_that_look_alike_do_not_hide_each_other():
    made = table(result(status="wrong"), result(time_ns=1.0, raises="no"))
    assert [row.cells["dense"].result.status for row in made.lines] == ["wrong", "ok"]


def test_rankings_count_wins_and_take_the_geometric_mean():
    times = {"a": 12.5, "b": 200.0}
    made = table(
        *(result("dense", 100.0, name=n) for n in times), *(result("mkldnn", times[n], name=n) for n in times)
    )
    assert made.rankings == [
        BackendRanking("dense", 1, 0, 2, None),
        BackendRanking("mkldnn", 1, 0, 2, pytest.approx(2)),
    ]
