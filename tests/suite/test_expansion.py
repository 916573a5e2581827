import pytest

from bench.errors import BenchError
from bench.suite.load.loader import built_in_names, load_cases

POOL = """\
defaults: {dtype: bf16, tags: all, timeout: 5}
benchmarks:
  - name: pool
    op: max_pool2d
    params: {input: [$batch, 2, 8, 8]}
    matrix: {batch: [1, 4], kernel_size: [1, 3, [1, 3]]}
    backend: [dense, mkldnn]
"""
TWO = """\
benchmarks:
  - {name: fc, op: linear, params: {input: 4x8, out_features: 2}, dtype: [float16, bfloat16], tags: wide}
  - {name: sp, op: sparse_matmul, params: {input: {shape: 8x8, density: 0.25}, columns: 2}, backend: csr}
"""


def test_every_point_runs_on_every_axis_with_the_suites_defaults(load):
    cases = load(POOL)
    assert len(cases) == 12
    assert [case.backend for case in cases[:2]] == ["dense", "mkldnn"]
    assert cases[-1].params["input"] == [4, 2, 8, 8]
    assert {(c.suite, c.dtype, c.tags, c.timeout) for c in cases} == {("s", "bfloat16", ("all",), 5)}


def test_axes_from_the_command_replace_the_suites(load):
    cases = load(POOL, axes={"backend": "nhwc", "threads": "1,2", "dtype": None})
    assert {(c.backend, c.threads) for c in cases} == {("channels_last", 1), ("channels_last", 2)}


@pytest.mark.parametrize(
    ("exclude", "left"),
    [
        ("{batch: 4}", 6),
        ("{batch: 4, backend: onednn}", 9),
        ("[{batch: 4}, {backend: dense}]", 3),
        ("{kernel_size: 3x3}", 8),
        ("{kernel_size: [1, 3]}", 8),
        ("{kernel_size: [3, 1]}", 4),
        ("{stride: 3}", 8),
        ("{input: {shape: 1x2x8x8}}", 6),
    ],
)
def test_exclude_leaves_out_the_points_that_match(load, exclude, left):
    assert len(load(f"{POOL}    exclude: {exclude}")) == left


def test_exclude_tells_true_from_one(load):
    text = "benchmarks: [{name: a, op: custom, call: a.f, matrix: {n: [1, true]}, exclude: {n: true}}]"
    assert [case.label for case in load(text)] == ["n=1"]


def test_exclude_knows_a_matrix_key_that_feeds_an_axis(load):
    text = "benchmarks: [{name: a, op: custom, call: a.f, dtype: $t, matrix: {t: f16}, exclude: {t: half}}]"
    assert load(text) == []


def test_expect_marks_the_matching_cases_alone(load):
    cases = load(f"{POOL}    expect: {{status: wrong, when: {{backend: mkldnn, batch: 4}}, reason: known}}")
    marked = [(c.backend, c.matrix["batch"], c.expect.reason) for c in cases if c.expect]
    assert marked == [("mkldnn", 4, "known")] * 3


@pytest.mark.parametrize(
    ("select", "chosen"),
    [
        ("FC", ["float16", "bfloat16"]),
        ("float16", ["float16"]),
        ("wide and not bf16", ["float16"]),
        ("(csr or half) and threads=1", ["float16", "float32"]),
        ("input=4x8 and bias=yes", ["float16", "bfloat16"]),
        ("density=25%", ["float32"]),
        ("nothing", []),
    ],
)
def test_k_selects_by_name_tag_axis_and_parameter(load, select, chosen):
    assert [case.dtype for case in load(TWO, select)] == chosen


def test_k_selects_by_the_start_of_an_id(load):
    case = load(TWO)[1]
    assert load(TWO, case.id[:6]) == [case]


def test_a_wrong_k_says_what_was_expected(refusal):
    assert refusal(TWO, "a b") == "-k 'a b': expected `and` or `or`, and found 'b'"
    assert refusal(TWO, "bias=") == "-k bias=: expected a key and a value around the =, as in groups=32"


@pytest.mark.parametrize("name", sorted(set(built_in_names()) - {"models"}))  # which takes a second to load
def test_a_built_in_suite_loads_once_however_often_it_is_named(name):
    assert load_cases([name, name.upper()]) == load_cases([name]) != []


def test_a_suite_that_cannot_be_found_is_refused():
    with pytest.raises(BenchError, match=r"^no suite smoek; did you mean 'smoke'\?$"):
        load_cases(["smoek"])
    with pytest.raises(BenchError):
        load_cases(["x" * 5000])
