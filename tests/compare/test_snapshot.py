import shutil
import sys
from pathlib import Path

import pytest
import torch

from bench.commands.comparing.compare import compare
from bench.commands.comparing.snapshot import delete, snapshot
from bench.errors import BenchError
from bench.runner.builds import snapshots

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="moves the data folder by XDG_DATA_HOME")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    yield
    shutil.rmtree(tmp_path / "data", ignore_errors=True)


def test_a_snapshot_outlives_a_change_to_the_checkout(tmp_path, monkeypatch, write_suite):
    checkout = tmp_path / "checkout/torch"
    checkout.mkdir(parents=True)
    for entry in Path(torch.__file__).parent.iterdir():
        if entry.name == "__init__.py":
            shutil.copy(entry, checkout)
        elif entry.name not in ("__pycache__", "include", "test"):
            (checkout / entry.name).symlink_to(entry)
    monkeypatch.setenv("PYTHONPATH", str(checkout.parent))
    kept = snapshot("before")
    assert [each.name for each in snapshots.list_all()] == ["before"]
    assert not any(path.is_symlink() for path in (kept.folder / "site").rglob("*"))
    with pytest.raises(BenchError, match="--force replaces it"):
        snapshot("before")

    with (checkout / "__init__.py").open("a") as source:
        source.write("\nsinh = cosh\n")
    benchmark = {"name": "b", "op": "custom", "call": "torch.sinh", "args": [{"shape": [8]}]}
    (result,) = compare(write_suite([benchmark]), base="before", results=tmp_path / "results").results
    assert (result.verdict.verdict, result.status) == ("broken", "wrong")

    delete("before")
    assert snapshots.list_all() == []


@pytest.mark.parametrize("name", ["../up", "a/b", "", ".hidden"])
def test_a_name_is_never_a_path(name):
    for job in (snapshot, delete):
        with pytest.raises(BenchError, match="a snapshot's name may have only"):
            job(name)


def test_libraries_from_outside_the_package_keep_the_names_that_the_loader_asks_for(tmp_path):
    (tmp_path / "torch").mkdir()
    (tmp_path / "libmkl.so.2.1").write_text("code")
    (tmp_path / "libmkl.so.2").symlink_to("libmkl.so.2.1")
    snapshots.copy_torch(tmp_path / "torch", [tmp_path / "libmkl.so.2.1"], tmp_path / "copy")
    (tmp_path / "libmkl.so.2.1").write_text("rebuilt")
    assert (tmp_path / "copy/lib/libmkl.so.2").read_text() == "code"
