"""Comparisons and `--resume` go by the files that each process really loaded."""

import json
import os
import subprocess
import sys
from datetime import datetime, timezone
from pathlib import Path

import pytest

from bench.commands.comparing.pairing import pair_builds
from bench.commands.measuring.loaded_code import changed_files, differing, path_of, refuse_other_sides_files
from bench.errors import BenchError
from bench.records import Case, Code, Evidence, GateResult, LoadedFile, Verdict, Visit
from bench.serialisation import file_digest

SUITE = (
    'benchmarks: [{name: b, op: custom, call: "k.py:kernel", reference: "k.py:plain", args: [{shape: 8}]}]'
)
KERNEL = "import mine\ndef kernel(x): return x * mine.library.factor()\ndef plain(x): return x * 2\n"
PACKAGE = "import ctypes, os\nlibrary = ctypes.CDLL(os.path.join(os.path.dirname(__file__), 'libmine.so'))\n"
ON_LINUX = pytest.mark.skipif(sys.platform != "linux", reason="it needs the memory map")


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def checkout(folder, factor):
    files = {"setup.py": "", "benchmarks/s.yaml": SUITE, "benchmarks/k.py": KERNEL}
    write(folder, files | {"mine/__init__.py": PACKAGE})
    command = ["c++", "-shared", "-fPIC", "-xc", "-", "-o", folder / "mine/libmine.so"]
    subprocess.run(command, input=f"int factor() {{ return {factor}; }}", text=True, check=True)


@ON_LINUX
def test_a_base_that_loads_the_heads_extension_is_refused_and_the_advice_works(bench, tmp_path):
    checkout(tmp_path / "main", 2)
    checkout(tmp_path / "branch", 3)
    command = "compare", "branch/benchmarks/s.yaml", "--base-root", "main/benchmarks", "--json"
    installed = {**os.environ, "PYTHONPATH": str(tmp_path / "branch")}
    refused = bench(*command, env=installed)
    assert refused.returncode == 2
    assert f"the base loads {tmp_path}/branch/mine/libmine.so, which is the head's" in refused.stderr
    done = json.loads(bench(*command, "--base-env", f"PYTHONPATH={tmp_path}/main", env=installed).stdout)
    assert done["results"][0]["verdict"] == "broken"
    assert f"they differ in {tmp_path}/branch/mine/libmine.so." in done["differences"][-1]


@pytest.mark.parametrize(
    ("base", "head", "loaded", "is_refused"),
    [
        ("main/benchmarks", "branch/benchmarks", "branch/edited.py", True),
        ("main/benchmarks", "branch/benchmarks", "branch/built.so", True),
        ("main/benchmarks", "branch/benchmarks", "branch/same.py", False),
        ("main/benchmarks", "branch/benchmarks", "main/edited.py", False),
        ("main/benchmarks", "branch/benchmarks", "elsewhere/library.py", False),
        ("branch/export/benchmarks", "branch/benchmarks", "branch/edited.py", True),
        ("branch/export/benchmarks", "branch/benchmarks", "branch/export/edited.py", False),
        ("elsewhere", "branch/benchmarks", "branch/built.so", True),
        ("branch/v1", "branch/benchmarks", "branch/edited.py", False),  # two versions share their project
        ("branch/v1", "branch/benchmarks", "branch/benchmarks/k.py", True),
        ("branch/v1", "branch", "branch/v1/k.py", False),
    ],
)
def test_a_file_is_the_sides_in_whose_project_it_lies(tmp_path, base, head, loaded, is_refused):
    names = "main/edited.py branch/edited.py branch/built.so elsewhere/library.py branch/export/edited.py"
    names += " branch/v1/k.py branch/.git main/setup.py branch/export/setup.py"
    names += " main/benchmarks/k.py branch/benchmarks/k.py branch/export/benchmarks/k.py"
    write(tmp_path, {name: name for name in names.split()} | {"main/same.py": "", "branch/same.py": ""})
    file = LoadedFile(str(tmp_path / loaded), file_digest(tmp_path / loaded))
    assert refuses(tmp_path / base, tmp_path / head, [file], []) == is_refused


def refuses(base, head, base_loaded, head_loaded):
    (pair,) = pair_builds([Case("1", "s", "b", "custom", code=Code(str(head)))], base, None)
    gate = GateResult("ok", evidence=Evidence(loaded=tuple(head_loaded)))
    try:
        refuse_other_sides_files(*pair, Visit("1", 0, gate, verdict=Verdict("same", base_loaded=base_loaded)))
    except BenchError:
        return True
    return False


def test_an_installed_file_is_the_sides_that_pip_took_it_from(tmp_path):
    write(tmp_path, {"main/setup.py": "", "branch/setup.py": ""})
    base, head = tmp_path / "main", tmp_path / "branch"
    path = str(head / "env/site-packages/mine.so")
    assert refuses(base, head, [LoadedFile(path, "1", True, str(head))], [])
    assert refuses(base, head, [], [LoadedFile(path, "1", True, str(base))])
    assert not refuses(base, head, [LoadedFile(path, "1", True)], [LoadedFile(path, "1", True, str(head))])


def test_the_record_has_what_the_code_loaded_by_any_route_and_nothing_else(custom, tmp_path):
    site = tmp_path / "env" / "site-packages"
    files = {
        "indexed/__init__.py": "",
        "indexed-1.0.dist-info/METADATA": "Name: indexed",
        "indexed-1.0.dist-info/RECORD": "indexed/__init__.py,,",
        "local.py": "",
        "local-2.0.dist-info/RECORD": "local.py,,",
        "local-2.0.dist-info/direct_url.json": json.dumps({"url": (tmp_path / "my src").as_uri()}),
    }
    write(site, files)
    write(tmp_path, dict.fromkeys(["helper.py", "late.py", "unlisted.py", "unused.py", "op.cu"], ""))
    result = custom("""
        import importlib.util, pathlib
        here = pathlib.Path(__file__).parent
        sys.path.append(str(here / "env" / "site-packages"))
        import helper, indexed, local
        spec = importlib.util.spec_from_file_location("unlisted", here / "unlisted.py")
        spec.loader.exec_module(importlib.util.module_from_spec(spec))
        (here / "op.cu").read_text()
        def kernel(x):
            import late
            return x * 2
    """)
    record = result.evidence.loaded
    own = {each.path: each.installed_from for each in record if each.is_users}
    assert own == dict.fromkeys(["helper.py", "kernels.py", "late.py", "op.cu", "unlisted.py"]) | {
        (site / "local.py").as_posix(): (tmp_path / "my src").as_posix()
    }
    assert ("indexed", "1.0") in [each.package for each in record]

    since, placed = datetime.now(timezone.utc), [(path_of(each, str(tmp_path)), each) for each in record]
    assert list(changed_files(placed, since)) == []
    (tmp_path / "late.py").write_text("pass")
    (tmp_path / "op.cu").unlink()
    os.utime(site / "indexed/__init__.py", (since.timestamp() + 1,) * 2)
    assert [Path(each).name for each in changed_files(placed, since)] == ["__init__.py", "late.py", "op.cu"]


def test_files_differ_by_content_and_packages_by_version():
    def package(name):
        return LoadedFile(f"/env/{name}.dist-info/METADATA", name, installed=True)

    base = [LoadedFile("/main/a.py", "1"), LoadedFile("b.py", "2"), LoadedFile("reference.py", "3")]
    head = [LoadedFile("/branch/a.py", "1"), LoadedFile("b.py", "4"), LoadedFile("new.py", "5")]
    found = differing([*base, package("einops-0.7")], [*head, package("einops-0.8"), package("sympy-1")])
    assert list(found) == ["b.py", "new.py", "einops (0.7 and 0.8)"]
