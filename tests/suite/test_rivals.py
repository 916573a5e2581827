"""`rivals`: several calls in one row."""

import pytest

TANH = """
benchmarks:
  - name: tanh
    op: custom
    args: [{shape: [$n, 8]}]
    matrix: {n: [4, 8]}
"""
RELU = "benchmarks:\n  - name: relu\n    op: relu\n    params: {input: 4x8}\n"


@pytest.fixture(autouse=True)
def kernels(tmp_path):
    (tmp_path / "k.py").touch()
    (tmp_path / "k.cpp").touch()


def test_the_rivals_of_a_row_are_neighbours_in_the_order_given(load):
    rivals = "{z: torch.tanh, a: k.py:f, c: {call: k.py:f, mode: compile}}"
    cases = load(f"{TANH}    dtype: [fp32, bf16]\n    rivals: {rivals}")
    assert [(c.matrix["n"], c.dtype, c.rival, c.mode) for c in cases] == [
        (n, dtype, *rival)
        for n in (4, 8)
        for dtype in ("float32", "bfloat16")
        for rival in (("z", "eager"), ("a", "eager"), ("c", "compile"))
    ]
    assert {c.label for c in cases[:6]} == {"4x8"}


def test_the_first_rival_is_the_reference_unless_one_is_given(load):
    rivals = "    rivals: [torch.tanh, k.py:f]\n"
    assert [c.code.reference for c in load(TANH + rivals, "n=4")] == [None, "torch.tanh"]
    assert [c.code.reference for c in load(TANH + rivals, "n=4 and rival=k.py:f")] == ["torch.tanh"]
    assert {c.code.reference for c in load(f"{TANH}{rivals}    reference: k.py:r")} == {"k.py:r"}


def test_a_benchmark_keeps_its_history_when_it_gains_rivals(load):
    (alone,) = load(RELU)
    (mine,) = load(f"{RELU}    call: k.py:f")
    cases = load(f"{RELU}    rivals: {{torch: , mine: k.py:f, twin: k.py:f}}")
    assert [case.id for case in cases[:2]] == [alone.id, mine.id]
    assert len({case.id for case in cases}) == 3


def test_torchs_own_kernel_gets_none_of_the_code_that_the_other_rivals_share(load):
    rivals = "{torch: , O1: {call: torch.ops.k.f, cflags: -O1}, O3: torch.ops.k.f}"
    cases = load(f"{RELU}    sources: k.cpp\n    rivals: {rivals}")
    assert [(c.code.sources, c.code.cflags) for c in cases] == [
        ((), ()),
        (("k.cpp",), ("-O1",)),
        (("k.cpp",), ()),
    ]


def test_a_rival_keeps_its_own_mode_and_tolerance(load):
    rivals = "{a: , b: {mode: compile, tolerance: {atol: 0.5}}}"
    cases = load(f"{RELU}    rivals: {rivals}", axes={"mode": "script"})
    assert [(c.mode, c.tolerance and c.tolerance.atol) for c in cases] == [("script", None), ("compile", 0.5)]


def test_exclude_and_expect_can_name_a_rival(load):
    keys = "    exclude: {rival: b, n: 4}\n    expect: {status: wrong, when: {rival: [b]}}\n"
    cases = load(f"{TANH}{keys}    rivals: {{a: torch.tanh, b: k.py:f}}")
    assert [(c.rival, bool(c.expect)) for c in cases] == [("a", False), ("a", False), ("b", True)]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("rivals:\n      a: torch.tanh\n      b: j.py:f", "s.yaml:9: no file j.py"),
        ("rivals:\n      a: torch.tanh\n      b:", "s.yaml:9: `op: custom` needs a `call`"),
        (
            "rivals:\n      a: {call: torch.tanh, mode: compil}",
            "s.yaml:8: unknown mode 'compil'; did you mean",
        ),
        ("rivals:\n      a: {call: torch.tanh, threads: 2}", "s.yaml:8: unknown key 'threads'"),
        ("rivals:\n      a: $k", "s.yaml:8: $k is not a key of the matrix"),
        ("rivals: [torch.tanh, torch.tanh]", "torch.tanh is a rival twice"),
        ("rivals: torch.tanh", "rivals: expected a name for each call"),
        ("rivals: {}", "rivals: expected a name for each call"),
        ("rivals: {a: {call: k.py:f, setup: k.py:s}, b: k.py:g}", "the first rival needs `setup`"),
        (
            "rivals: {mine: k.py:f}\n    exclude: {rival: mien}",
            "no rival is named 'mien'; did you mean 'mine'?",
        ),
    ],
)
def test_a_mistake_is_refused_with_its_line(refusal, keys, message):
    assert message in refusal(f"{TANH}    {keys}")
