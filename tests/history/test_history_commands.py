"""`bench regressions`, `accept` and `prune`, as a nightly job uses them."""

import json
import shlex
from dataclasses import replace
from datetime import datetime, timezone
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from bench.records import Shard
from tests.history.nights import commit, timed, write
from tests.report.stores import HOSTILE, MACHINE, manifest, result, store

RESULTS, FILE = Path("results"), Path("bench-accepted.yaml")


def slower(nights, *steps, name="conv"):
    write(
        RESULTS,
        nights,
        lambda n: [timed(n, name, steps), timed(n, name, steps, "mkldnn"), timed(n, "steady")],
    )


def test_a_job_is_red_until_the_change_is_accepted_and_again_for_the_next(run):
    slower(range(20), (10, 1.3))
    first = run("regressions")
    assert first.status == 1
    assert f"At {commit(10)[:12]} (2026-01-11), after {commit(9)[:12]}" in first.out
    assert "all 2 conv2d named conv: slower, +30" in first.out
    assert run("accept", commit(10)[:8], "--reason", "a safer sum").status == 0
    assert run("regressions").status == 0
    assert "Accepted: a safer sum" in run("regressions", "--all").out
    slower(range(20, 30), (10, 1.3), (24, 1.1))
    changes = json.loads(run("regressions", "--json").out)["changes"]
    assert [change["state"] for change in changes] == ["accepted", "accepted", "open", "open"]


def test_an_unconfirmed_step_is_shown_at_once_and_fails_only_on_request(run):
    slower(range(12), (11, 1.5))
    ran = run("regressions", "--json")
    document = json.loads(ran.out)
    assert (ran.status, document["changes"], len(document["unconfirmed"])) == (0, [], 2)
    assert run("regressions", "--fail-on", "unconfirmed").status == 1


def test_an_improvement_is_no_finding(run):
    slower(range(20), (10, 0.5))
    assert run("regressions").status == 0


def test_no_store_is_bad_input_and_no_finished_run_is_nothing_measured(run):
    assert run("regressions").status == 2
    store(RESULTS, [timed(0)], visited=0)
    ran = run("regressions")
    assert (ran.status, "is unfinished" in ran.err) == (3, True)


def test_accepting_some_cases_leaves_the_others_open_and_keeps_the_files_comments(run):
    slower(range(20), (10, 1.3), name=HOSTILE + "\n- x: [")
    FILE.write_text("# Reviewed weekly.\n")
    assert run("accept", "-k", "mkldnn", "--reason", "no: #1\n" + HOSTILE).status == 0
    changes = json.loads(run("regressions", "--json").out)["changes"]
    assert {c["backend"]: c["reason"] for c in changes} == {"dense": None, "mkldnn": "no: #1\n" + HOSTILE}
    assert run("accept", "--all", "--reason", "no").status == 0
    assert run("regressions").status == 0
    assert FILE.read_text().count("# Reviewed weekly.") == 1


def test_an_accepted_creep_is_news_again_once_it_has_gone_further(run):
    def creep(nights):
        write(RESULTS, nights, lambda n: [timed(n, steps=[(0, 1.003**n)])])

    creep(range(40))
    assert run("accept", "--all", "--reason", "growth").status == 0
    creep(range(40, 45))
    assert run("regressions").status == 0
    creep(range(45, 80))
    assert run("regressions").status == 1


@pytest.mark.parametrize(("night", "status"), [(10, 0), (9, 1)])
def test_an_entry_without_cases_covers_its_own_commit_alone(run, night, status):
    slower(range(20), (10, 1.3))
    text = f"accepted:\r\n- commit: {commit(night)[:7].upper()}\r\n  reason: yes\r\n"
    FILE.write_bytes(text.encode("utf-8-sig"))
    assert run("regressions").status == status


def test_a_commit_that_looks_like_a_number_stays_a_commit(run):
    for night in range(20):
        store(RESULTS, [timed(night, steps=[(10, 1.3)])], night, commit=f"00123e{night}")
    FILE.write_text("accepted:\n  - {commit: 00123e10, reason: fine}\n")
    assert run("regressions").status == 0


def test_accept_writes_commits_as_text_and_keeps_those_in_the_file(run):
    for night, name in enumerate(["0000001", "12e4567"]):
        store(RESULTS, [result(status="wrong" if night else "ok")], night, commit=name)
    FILE.write_text(
        text := "accepted:\n  - commit: 98e7654 # old\n    reason: no\n  - {commit: 0012345, reason: 1.50}\n"
    )
    assert run("accept", "12e4567", "--reason", "r").status == 0
    assert FILE.read_text().startswith(text)
    assert YAML(typ="safe").load(FILE)["accepted"][2]["commit"] == "12e4567"
    ran = run("regressions", "--json")
    assert (ran.status, json.loads(ran.out)["unmatched"]) == (0, ["98e7654", "0012345"])
    assert "warning: the accepted entry for commit 98e7654 matches no regression" in ran.err


def test_a_case_that_never_worked_is_a_finding_until_accepted_even_on_a_new_machine(run):
    store(RESULTS, [result(status="crashed", reason="SIGSEGV")], commit=commit(0))
    ran = run("regressions")
    assert (ran.status, "Since the first run" in ran.out, "SIGSEGV" in ran.out) == (1, True, True)
    [change] = json.loads(run("regressions", "--json").out)["others"]
    assert (change["before"], change["after"], change["previous_run"]) == (None, "crashed", None)
    assert run("accept", commit(0), "--reason", "not written yet").status == 0
    store(RESULTS, [result(status="crashed")], 1, commit=commit(1), machine=replace(MACHINE, cpu="New"))
    assert run("regressions").status == 0
    for night, status in ((2, "ok"), (3, "crashed")):
        store(RESULTS, [result(status=status)], night, machine=replace(MACHINE, cpu=status))
    assert run("regressions").status == 1


@pytest.mark.parametrize("cpu", [MACHINE.cpu, "New"])
def test_a_failure_is_told_as_it_is_now_and_accepting_it_covers_no_wrong_answer(run, cpu):
    for night, status in enumerate(("ok", "error", "timeout")):
        store(RESULTS, [result(status=status, reason=f"cause {night}")], night, commit=commit(night))
    out = run("regressions").out
    assert (f"At {commit(1)[:12]}" in out, "now timeout" in out, "cause 2" in out) == (True, True, True)
    run("accept", commit(1), "--reason", "too slow to wait for")
    assert run("regressions").status == 0
    store(RESULTS, [result(status="wrong")], 3, commit=commit(3), machine=replace(MACHINE, cpu=cpu))
    ran = run("regressions")
    assert (ran.status, "now wrong" in ran.out, ran.err) == (1, True, "")


def test_the_offered_accept_command_repeats_the_options(run):
    write(Path("my store"), range(12), lambda n: [timed(n, steps=[(6, 1.04)])], series="a b")
    Path("known.yaml").touch()
    options = "--results", "my store", "--threshold", "2", "--accepted", "known.yaml"
    offered = run("regressions", *options).out.split("intended change: bench ")[1]
    assert run(*shlex.split(offered.replace("COMMIT", commit(6)))).status == 0
    assert run("regressions", *options).status == 0


def test_the_offered_accept_command_names_the_run_where_there_are_no_commits(run):
    rows = (f"2026-03-{day:02},{(100 if day < 15 else 130) + day % 3 / 10}" for day in range(1, 29))
    Path("nights.csv").write_text("\n".join(["date,decode", *rows]))
    assert run("import", "nights.csv", "--unit", "ms").status == 0
    offered = run("regressions").out.partition("To accept an intended change: bench ")[2].splitlines()[0]
    assert run(*shlex.split(offered)).status == run("regressions").status == 0


def test_a_rerun_in_another_series_hides_no_regression(run):
    write(RESULTS, range(20), lambda n: [timed(n, steps=[(10, 1.3)])], series="nightly")
    store(RESULTS, [timed(20)], 20)
    ran = run("regressions")
    assert (ran.status, ran.out.startswith("Series nightly:")) == (1, True)
    store(RESULTS, [result(status="wrong")], 21, commit=commit(21))
    assert (
        "Series default has 1 open regression: bench regressions --series default" in run("regressions").out
    )
    for night in (21, 10):
        assert run("accept", commit(night), "--reason", "r").status == 0
    for options in ([], ["--series", "default"], ["--series", "nightly"]):
        ran = run("regressions", *options)
        assert (ran.status, ran.err) == (0, "")


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ("{commit: abc}", ":3: an entry needs a `reason`"),
        ("{comit: abc, reason: r}", ":3: unknown key 'comit'; did you mean 'commit'"),
        ("{commit: abc, reason: r, up_to: 25%}", ":3: `up_to` is a factor"),
        ("{commit: abc, reason: r, metric: speed}", ":3: unknown metric"),
        ("{commit: [a], reason: r}", ":3: `commit` must be text"),
        ("abc", ":3: an entry needs"),
        ("{commit: ]", ":3: not valid YAML"),
    ],
)
def test_a_bad_entry_gives_its_line_and_the_file_is_left_alone(run, entry, words):
    slower(range(8), (4, 2))
    FILE.write_text(text := f"accepted:\n  - {{run: r, reason: r}}\n  - {entry}\n")
    ran = run("accept", "--all", "--reason", "r")
    assert (ran.status, FILE.read_text()) == (2, text)
    assert f"{FILE}{words}" in ran.err


def test_accept_refuses_what_is_not_open_and_names_what_is(run):
    slower(range(20), (10, 1.3))
    ran = run("accept", commit(3), "--reason", "r")
    assert (ran.status, commit(10) in ran.err) == (2, True)
    assert run("accept", "--reason", "r").status == run("accept", "--all", "--reason", " ").status == 2
    assert not FILE.exists()
    assert run("regressions", "--accepted", "missing.yaml").status == 2


def test_prune_lists_first_and_keeps_what_history_needs(run):
    def stored():
        return {path.name for path in RESULTS.glob("2*")}

    today = (datetime.now(timezone.utc) - datetime.fromisoformat(manifest().time)).days
    start, step = today - 100, today - 60
    slower(range(start, today), (step, 1.3))
    labelled = write(RESULTS, [start + 0.1], lambda n: [timed(n, "steady")], label="v1")
    imported = write(RESULTS, [start + 0.2], lambda n: [timed(n, "steady")], kind="import")
    unfinished = store(RESULTS, [timed(0)], start + 0.3, visited=0)
    before = stored()
    plan = run("prune", "--keep-days", "20")
    assert (plan.status, stored()) == (0, before)
    assert run("prune", "--keep-days", "20", "--yes").status == 0
    gone = before - stored()
    assert gone == {name for name in before if name in plan.out}
    assert 55 <= len(gone) <= 64
    recent = {manifest(night).id for night in range(today - 19, today)}
    assert not gone & {*recent, labelled[0].id, imported[0].id, unfinished.manifest.id}
    changes = json.loads(run("regressions", "--json").out)["changes"]
    assert {(c["previous_commit"], c["commit"]) for c in changes} == {(commit(step - 1), commit(step))}
    assert "Nothing to delete" in run("prune", "--keep-days", "20", "--yes").out


def test_the_shards_of_a_night_are_one_run_and_are_pruned_together(run):
    for night in range(-1092, -1089):  # Thursday to Saturday
        for index in (1, 2):
            shard = Shard(index, 2, f"night{night}", "whole")
            store(RESULTS, [timed(night, f"case{index}")], night + index / 100, shard=shard)
    assert "3 runs, 2 cases" in run("regressions").out
    assert "Deleted 1 run " in run("prune", "--yes").out
    assert (len(list(RESULTS.glob("2*"))), run("regressions").err) == (4, "")
