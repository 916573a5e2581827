"""A fault of the surroundings, or of bench, never has the exit status of a finding or of success."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import bench as api
from bench.commands import app
from bench.commands.timing.time import SAVED_MARK
from bench.history.accepted_changes import read_accepted
from bench.store.reader import open_store
from tests.interop import sample_files

LONG = "x" * 5000


@pytest.fixture
def store(tmp_path):
    sample = sample_files.history_csv([{"load": 5.0}] * 3)
    api.import_results(sample_files.write(sample, tmp_path / "files"), results=tmp_path / "results")
    return tmp_path / "results"


def newest(store):
    return open_store(store).runs[-1].folder


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["check", "linear", "--python", "~no-such-user/venv"], "~no-such-user is no user's home folder"),
        (["compare", "linear", "--head-root", "~no-such-user"], "is no user's home folder"),
        (["check", "linear", "--python", LONG], "File name too long"),
        (["regressions", "--results", LONG], "File name too long"),
        (["import", LONG], "File name too long"),
        (["init", LONG], "File name too long"),
        (["run", "linear", "--commit-date", "0001-01-01T00:00+14:00"], "the year 1 is not between"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_path_or_date_gives_its_cause(bench, args, cause):
    done = bench(*args)
    assert (done.returncode, cause in done.stderr, "Traceback" in done.stderr) == (2, True, False)


def test_a_link_that_leads_to_itself_is_named(store):
    (loop := store.parent / "loop").symlink_to("loop")
    with pytest.raises(api.BenchError, match="loop"):
        api.export(format="csv", out=loop, results=store)
    with pytest.raises(api.BenchError, match="loop"):
        api.import_results(store.parent / "files", results=loop)


def test_the_api_raises_its_own_error_for_them(store):
    with pytest.raises(api.BenchError, match="File name too long"):
        api.regressions(store, accepted=LONG)
    with pytest.raises(api.BenchError, match="File name too long"):
        api.check("linear", python=LONG)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("args", [["--version"], ["--help"], ["schema"], ["list", "linear"]])
def test_output_to_a_full_disk_gives_the_cause(args):
    with Path("/dev/full").open("w") as full:
        command = [sys.executable, "-m", "bench", *args]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert (done.returncode, done.stderr.count("\n"), "No space left" in done.stderr) == (2, 1, True)


@pytest.mark.parametrize("args", [["schema"], ["list", "linear"], ["--version"]])
def test_a_reader_that_has_left_ends_the_command_quietly(args):
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "bench", *args]
    done = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE, text=True, check=False)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, "")


def test_a_bug_has_its_own_status(monkeypatch, capsys):
    monkeypatch.setattr("bench.commands.suites.listing.load_cases", lambda *_: 1 / 0)
    monkeypatch.setattr(sys, "argv", ["bench", "list", "linear"])
    with pytest.raises(SystemExit) as ending:
        app.main()
    assert (ending.value.code, "ZeroDivisionError" in capsys.readouterr().err) == (70, True)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"commit": 1234567}, "`commit` must be text, not 1234567"),
        ({"series": ["a"]}, "`series` must be text"),
        ({"details": 3}, "`details` must be an object"),
        ({"settings": {"rounds": "3"}}, "`settings.rounds` must be a whole number"),
        ({"commit_date": "9999-12-31T23:59-14:00"}, "`commit_date` is not a date: the year 9999"),
        ({"time": "yesterday"}, "`time` is not a date"),
    ],
)
def test_an_edited_manifest_makes_its_run_damaged(store, change, cause):
    path = newest(store) / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    (message,) = api.regressions(store).public()["damaged"]
    assert cause in message


def leave_a_dead_link(folder):
    shutil.rmtree(folder)
    folder.symlink_to("nowhere")


@pytest.mark.parametrize(
    "damage",
    [
        lambda folder: (folder / "manifest.json").write_text("{"),
        lambda folder: (folder / "manifest.json").unlink(),
        lambda folder: (folder / "results.parquet").write_text("?"),
        leave_a_dead_link,
    ],
)
def test_a_run_that_cannot_be_read_is_named_and_all_is_not_well(bench, store, damage):
    damage(folder := newest(store))
    for command in ("regressions", "show"):
        done = bench(command)
        assert (done.returncode, f"run {folder.name} is damaged" in done.stderr) == (2, True)


def test_a_folder_without_permission_is_named(store, monkeypatch):
    """The refusals are simulated, since the tests may run as root."""
    closed = newest(store)

    def guard(owner, name):
        real = getattr(owner, name)

        def guarded(path, *args, **options):
            if not isinstance(path, int) and Path(path).is_relative_to(closed):
                raise PermissionError(13, "Permission denied", str(path))
            return real(path, *args, **options)

        monkeypatch.setattr(owner, name, guarded)

    guard(Path, "lstat")
    guard(os, "scandir")
    assert "Permission denied" in open_store(store).unreadable[closed.name]
    for read in (api.check, lambda folder: api.import_results(folder, results=store.parent / "other")):
        with pytest.raises(api.BenchError, match=f"{closed.name}: Permission denied"):
            read(store)


def test_an_accepted_file_of_brackets_is_refused_at_the_limit(tmp_path):
    (path := tmp_path / "accepted.yaml").write_text("accepted:\n  " + "[" * 40_000)
    with pytest.raises(api.BenchError, match=":2: values are nested deeper than the limit of 8"):
        read_accepted(path)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
@pytest.mark.parametrize(
    "command",
    [
        "init new.yaml",
        "time torch.exp --arg 4x4 --save new.yaml",
        "time torch.exp --arg 4x4 --save saved.yaml",
        "export --out new.csv",
        "report --out site",
        "import more.csv",
    ],
)
def test_a_disk_that_fills_leaves_every_file_as_it_was(store, tmp_path, command):
    import resource

    def files():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    (tmp_path / "saved.yaml").write_text(SAVED_MARK + "benchmarks: []\n")
    (tmp_path / "more.csv").write_text("commit,date,name,value\na1,2026-03-01,other,1 ms\n")
    before = files()
    done = subprocess.run(
        [sys.executable, "-B", "-m", "bench", *command.split()],
        cwd=tmp_path,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20, 20)),
        capture_output=True,
        text=True,
        check=False,
    )
    assert (done.returncode, "File too large" in done.stderr) == (2, True), done.stderr
    assert files() == before
