"""Bytes become text once, on the way in, and what is not text is refused there."""

import json
import sys

import pytest

import bench
from bench.suite.load.loader import load_cases

HISTORY = "commit,date,name,value (ms)\na,2026-03-01,café,1\n"
MATRIX = "op: sparse_matmul, params: {input: {file: FILE}, columns: 2}"


@pytest.mark.parametrize(
    ("name", "text", "keys"),
    [
        ("a.mtx", "%%MatrixMarket matrix coordinate real general\n% café\n1 1 1\n1 1 2\n", MATRIX),
        ("shapes", "\nmb1ic2oc2_ncafé\n", "shapes: FILE"),
    ],
)
def test_a_file_that_a_suite_names_is_utf_8_or_refused_at_its_line(tmp_path, name, text, keys):
    (suite := tmp_path / "s.yaml").write_text(f"benchmarks: [{{name: a, {keys.replace('FILE', name)}}}]")
    (tmp_path / name).write_text(text, "utf-8-sig", newline="\r\n")
    assert len(load_cases([suite])) == 1
    (tmp_path / name).write_text(text, "cp1252")
    with pytest.raises(bench.BenchError, match=f"{name}: line 2 is not UTF-8"):
        load_cases([suite])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_suite_may_have_any_of_yamls_byte_order_marks(tmp_path, encoding):
    (tmp_path / "s.yaml").write_text("benchmarks: [{name: café, op: relu, params: {input: 2}}]", encoding)
    assert load_cases([tmp_path / "s.yaml"])[0].name == "café"


def test_an_import_is_utf_8_or_refused_at_its_line(tmp_path):
    (tmp_path / "h.csv").write_text(HISTORY, "cp1252")
    with pytest.raises(bench.BenchError, match=r"h\.csv: line 2 is not UTF-8"):
        bench.import_results(tmp_path / "h.csv", results=tmp_path / "results")


def test_a_label_that_is_not_text_is_refused_and_a_stored_one_is_escaped(tmp_path):
    (history := tmp_path / "h.csv").write_text(HISTORY, "utf-8")
    with pytest.raises(bench.BenchError, match=r"the label .* is not UTF-8"):
        bench.import_results(history, results=tmp_path / "results", label="caf\udce9")
    bench.import_results(history, results=tmp_path / "results")
    (manifest,) = tmp_path.glob("results/*/manifest.json")
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"commit": "caf\udce9"}))
    assert rb"caf\udce9" in bench.export(format="csv", results=tmp_path / "results").text.encode()


@pytest.mark.skipif(sys.platform != "linux", reason="only there can a file's name be any bytes")
def test_a_suite_that_is_named_after_such_a_file_is_refused_before_it_is_timed(tmp_path):
    (suite := tmp_path / "caf\udce9.yaml").write_text("benchmarks: [{name: a, op: relu, params: {input: 2}}]")
    with pytest.raises(bench.BenchError, match=r"the suite .* is not UTF-8"):
        bench.run(suite, results=tmp_path / "results")
    assert not list(tmp_path.glob("results/*/*"))
