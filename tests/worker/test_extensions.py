"""C++ ops, really compiled."""

import os
import subprocess
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from bench.runner.processes.worker import Launch, Worker
from bench.runner.visits.gate_visit import gate_case
from bench.suite.load.loader import load_cases

# In the namespace of the built-in suite's ops, and with the tail of each row left out of its sum.
WRONG = """
#include <ATen/ops/mul.h>
#include <torch/library.h>
TORCH_LIBRARY(bench_example, library) {
  library.def("row_sums(Tensor x) -> Tensor", [](const at::Tensor& x) {
    return x.narrow(1, 0, x.size(1) / 16 * 16).sum(1);
  });
}
"""
# It needs no header of torch's, so it compiles at once.
PLAIN = """
#include "factor.h"
extern "C" double factor() {
#ifdef __OPTIMIZE__
  return FACTOR * MORE;
#endif
}
"""
THROUGH_CTYPES = """
import ctypes
def kernel(x):
    (path,) = torch.ops.loaded_libraries
    factor = ctypes.CDLL(path).factor
    factor.restype = ctypes.c_double
    return x * factor()
def reference(x): return x * 6
"""


def libraries():
    return {path: path.stat().st_mtime_ns for path in Path(os.environ["XDG_CACHE_HOME"]).glob("**/*.so")}


def test_the_custom_suite_passes_and_a_second_run_compiles_nothing(worker, workspace, tmp_path):
    cases = load_cases(["custom"])
    assert [gate_case(worker, case).reason for case in cases] == [None] * len(cases)
    (tmp_path / "ninja").write_text("#!/bin/sh\nexit 1\n")
    (tmp_path / "ninja").chmod(0o755)
    with closing(Worker(Launch(env={"PATH": f"{tmp_path}:{os.environ['PATH']}"}), workspace)) as unable:
        assert gate_case(unable, cases[2]).status == "ok"


def test_a_wrong_kernel_is_caught_and_one_namespace_in_two_suites_kills_neither(
    write_suite, workspace, tmp_path
):
    (tmp_path / "sums.cpp").write_text(WRONG)
    suite = write_suite(
        """
        - {name: b, op: custom, sources: sums.cpp, cflags: -O0, call: torch.ops.bench_example.row_sums,
           reference: "kernels.py:reference", args: [{shape: [4, $n]}], matrix: {n: [32, 35]}}
        """,
        "def reference(x): return x.sum(1)",
    )
    whole, ragged = load_cases([suite])
    built_in = load_cases(["custom"], "rms_norm_defaults")[0]
    for isolation in ("fork", "spawn"):
        with closing(Worker(Launch(isolation=isolation), workspace)) as on:
            visits = [gate_case(on, case) for case in (whole, built_in, ragged)]
            assert [each.status for each in visits] == ["ok", "ok", "wrong"]
            (library,) = (str(path) for path in libraries() if path.name.startswith("sums"))
            ready = replace(whole, code=replace(whole.code, sources=(), library=(library,)))
            assert gate_case(on, ready).status == "ok"


def test_a_build_is_optimised_and_kept_by_its_headers_and_flags(custom, tmp_path):
    (tmp_path / "plain.cpp").write_text(PLAIN)
    (tmp_path / "my headers").mkdir()

    def built(factor, more):
        (tmp_path / "my headers" / "factor.h").write_text(f"#define FACTOR {factor}\n")
        before = libraries()
        result = custom(
            THROUGH_CTYPES, sources="plain.cpp", include="my headers", cflags=f"'-DMORE=({more})'"
        )
        return result.status, libraries() != before

    assert built(3, 2) == ("ok", True)
    assert built(3, 2) == ("ok", False)
    assert built(4, 2) == ("wrong", True)
    assert built(4, 1.5) == ("ok", True)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("int f() {\n  return missing;\n}\n", "cannot build broken.cpp: broken.cpp:2:10: error: "),
        ("int absent();\nint value = absent();\n", "undefined symbol"),
    ],
)
def test_a_build_error_is_that_benchmarks_error_with_the_lines_that_matter(measure, tmp_path, source, cause):
    (tmp_path / "broken.cpp").write_text(source)
    first, second, other = measure("""
    - {name: a, op: custom, sources: broken.cpp, call: torch.ops.mine.f, args: [{shape: 4}],
       dtype: [f32, f16]}
    - {name: b, op: relu, params: {input: 64}}
    """)
    assert (first.status, second.reason, other.status) == ("error", first.reason, "ok")
    assert cause in first.reason
    assert len(first.reason) < 400


@pytest.mark.parametrize("flag", ["-Iinc", "-isystem {}/inc"])
def test_a_header_that_a_flag_finds_is_part_of_the_build(custom, tmp_path, flag):
    (tmp_path / "plain.cpp").write_text(PLAIN)
    (tmp_path / "inc").mkdir()
    (tmp_path / "inc" / "factor.h").write_text('#define NESTED "nested.h"\n#include NESTED\n')

    def result(factor):
        (tmp_path / "inc" / "nested.h").write_text(f"#define FACTOR {factor}\n")
        return custom(THROUGH_CTYPES, sources="plain.cpp", cflags=f"-DMORE=2 {flag.format(tmp_path)}")

    first = result(3)
    own = [each.path for each in first.evidence.loaded if each.is_users]
    assert (first.status, own) == ("ok", ["inc/factor.h", "inc/nested.h", "kernels.py", "plain.cpp"])
    assert result(4).status == "wrong"
    before = libraries()
    assert (result(3).status, libraries()) == ("ok", before)


def test_a_new_header_that_hides_an_old_one_is_seen(custom, tmp_path):
    (tmp_path / "plain.cpp").write_text(PLAIN)
    (tmp_path / "inc").mkdir()
    for header, factor, status in (("inc/factor.h", 3, "ok"), ("factor.h", 4, "wrong")):
        (tmp_path / header).write_text(f"#define FACTOR {factor}\n")
        assert custom(THROUGH_CTYPES, sources="plain.cpp", cflags="-DMORE=2 -Iinc").status == status


def test_a_linked_archive_is_part_of_the_build(custom, tmp_path):
    (tmp_path / "op.cpp").write_text('int six();\nextern "C" double factor() { return six(); }')
    for value, status in ((6, "ok"), (7, "wrong")):
        script = (
            f"echo 'int six() {{ return {value}; }}' | c++ -fPIC -xc++ -c - -o six.o; ar rc libsix.a six.o"
        )
        subprocess.run(script, shell=True, cwd=tmp_path, check=True)
        assert custom(THROUGH_CTYPES, sources="op.cpp", ldflags="-L. -lsix").status == status


def test_a_copy_of_the_suite_shares_a_build_only_if_all_that_it_read_is_in_the_copy(worker, tmp_path):
    def status(side, header, factor):
        suite = tmp_path / header.replace("/", "_") / side / "suite"
        suite.mkdir(parents=True)
        (suite / header).write_text(f"#define FACTOR {factor}\n#define MORE 2\n")
        (suite / "plain.cpp").write_text(PLAIN.replace("factor.h", header))
        (suite / "k.py").write_text(f"import torch\n{THROUGH_CTYPES}")
        code = 'call: "k.py:kernel", reference: "k.py:reference", sources: plain.cpp'
        (suite / "s.yaml").write_text(f"benchmarks: [{{name: b, op: custom, {code}, args: [{{shape: 8}}]}}]")
        before = libraries()
        return gate_case(worker, *load_cases([suite / "s.yaml"])).status, libraries() != before

    assert [status("a", "copied.h", 3), status("b", "copied.h", 3)] == [("ok", True), ("ok", False)]
    assert [status("a", "../up.h", 3), status("b", "../up.h", 4)] == [("ok", True), ("wrong", True)]
