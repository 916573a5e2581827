import random

import pytest

from bench.suite.load.loader import load_cases

MATRIX = "%%MatrixMarket matrix coordinate real general\n2 2 2\n1 1 1.5\n2 1 -2\n"
PINNED = """\
suite: pinned
benchmarks:
  - name: conv
    op: conv2d
    params: {input: [1, 3, 224, 224], out_channels: 64, kernel_size: 3, padding: 1}
    backend: [dense, mkldnn]
  - {name: spmm, op: sparse_matmul, params: {input: {file: m.mtx}, columns: 4}, backend: sparse_csr}
  - {name: own, op: custom, call: "k.py:f", args: [{shape: [4], fill: uniform}, 1.5], dtype: bfloat16}
"""


def ids(cases):
    return [case.id for case in cases]


def custom(rest):
    return f"benchmarks: [{{name: a, op: custom, {rest}}}]"


def save_pinned(folder, matrix=MATRIX, code=""):
    folder.mkdir()
    for name, text in (("suite.yaml", PINNED), ("m.mtx", matrix), ("k.py", code)):
        (folder / name).write_text(text)
    return ids(load_cases([folder]))


def test_ids_never_change_because_stored_histories_depend_on_them(tmp_path):
    assert save_pinned(tmp_path / "a") == [
        "66c38eb48b16df14",
        "3f44d23c478d9713",
        "586ea0a3b3064008",
        "28215e32bd18d611",
    ]


def test_moving_a_suite_and_editing_its_code_keeps_its_ids(tmp_path):
    assert save_pinned(tmp_path / "a") == save_pinned(tmp_path / "b", code="def f(x, y): ...")


def test_other_numbers_in_a_data_file_change_that_id_alone(tmp_path):
    before, after = save_pinned(tmp_path / "a"), save_pinned(tmp_path / "b", MATRIX.replace("1.5", "2.5"))
    assert [old == new for old, new in zip(before, after, strict=True)] == [True, True, False, True]


def test_random_respellings_keep_the_id(load):
    source = random.Random(0)

    def mapping(choices):
        pairs = [(key, source.choice(spellings)) for key, spellings in choices.items()]
        source.shuffle(pairs)
        cases = (str.lower, str.upper, lambda key: key.replace("_", "-"))
        return "{" + ", ".join(f"{source.choice(cases)(k)}: {v}" for k, v in pairs if v) + "}"

    found = set()
    for _ in range(100):
        params = {
            "input": [
                "{shape: [1, 3, 8, 8], scale: 0.001}",
                "{Shape: 1x3x8x8, scale: 1e-3, fill: randn}",
                "{scale: '1E-3', shape: '(1, 3, 8, 8)', offset: 0, dtype: null}",
            ],
            "out_channels": ["10", "1e1", "'10'", "10.0"],
            "kernel_size": ["3", "[3, 3]", "3x3", "[3]"],
            "stride": [None, "1", "[1, 1]"],
            "padding": [None, "0", "Valid"],
            "bias": [None, "true", "Yes"],
        }
        benchmark = {
            "name": ["a", "'a'"],
            "op": ["conv2d", "Conv2D", "conv"],
            "params": [mapping(params)],
            "backend": ["mkldnn", "MKL-DNN", "[onednn]", "mkldnn@cpu"],
            "dtype": ["float16", "torch.half", "FP16"],
            "threads": [None, "1", "[1]"],
            "pass": [None, "forward"],
            "tags": [None, "fast"],
            "timeout": [None, "5"],
        }
        text = source.choice(["", "\ufeff"]) + f"# note\nbenchmarks:\n- {mapping(benchmark)}\n"
        found.update(ids(load(text.replace("\n", source.choice(["\n", "\r\n"])))))
    assert len(found) == 1


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("call: torch.sin", "call: 'torch:sin'"),
        ("call: a.f, args: [$n], matrix: {n: 2}", "call: a.f, args: [2]"),
        ("call: a.f, matrix: {dim: 2}", "call: a.f, kwargs: {dim: 2}"),
        ("call: a.f, args: {shape: 9x9, density: 0.7%}", "call: a.f, args: {shape: 9x9, density: 0.007}"),
        ("call: a.f, reference: a.g", "call: a.f"),
    ],
)
def test_two_ways_to_write_one_call_have_one_id(load, one, other):
    assert ids(load(custom(one))) == ids(load(custom(other)))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("args: [1]", "args: [1.0]"),
        ("args: [{shape: 2x3}]", "args: [{shape: 3x2}]"),
        ("kwargs: {file: a, digest: b}", "kwargs: {file: c, digest: b}"),
        ("threads: 1", "threads: 2"),
        ("setup: a.g", "setup: a.h"),
    ],
)
def test_different_calls_have_different_ids(load, one, other):
    assert ids(load(custom(f"call: a.f, {one}"))) != ids(load(custom(f"call: a.f, {other}")))
