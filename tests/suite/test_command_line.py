"""The suite that the words of `bench time` stand for."""

import random
from pathlib import Path

import pytest

from bench.errors import BenchError
from bench.suite.load.loader import cases_in, load_cases
from bench.suite.load.yaml_document import TypedText
from bench.suite.write.command_line import TypedCalls
from bench.suite.write.yaml_writer import suite_text


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("k.py").touch()


def text_of(*args, calls=("torch.tanh",), folder="."):
    head, benchmarks = TypedCalls(calls, args, None, (), {}).suite(Path(folder).resolve())
    return suite_text(head, {"": benchmarks}, ())


def cases_of(*args, **more):
    return cases_in([TypedText(text_of(*args, **more))])


@pytest.mark.parametrize(
    ("typed", "value"),
    [
        ("2x3", {"shape": [2, 3]}),
        ("2×3", {"shape": [2, 3]}),
        ("0x3", {"shape": [0, 3]}),
        ("7x", {"shape": [7]}),
        ("{shape: 2x3, fill: ones}", {"shape": [2, 3], "fill": "ones"}),
        ("7", 7),
        ("-1", -1),
        ("1e-6", 1e-6),
        ("2.000", 2.0),
        ("[2, 3]", [2, 3]),
        ("(64,)", [64]),
        ("True", True),
        ("None", None),
        ("tanh", "tanh"),
        ("'no'", "no"),
        ("'a,b'", "a,b"),
        ("'a=b'", "a=b"),
        ("$n", "$n"),
    ],
)
def test_an_argument_is_a_shape_or_a_value(typed, value):
    (case,) = cases_of(typed, f"key={typed}")
    assert repr(case.params) == repr({"args": [value], "kwargs": {"key": value}})


def test_lists_move_together_whatever_their_sizes():
    chance = random.Random(0)
    for _ in range(40):
        count, rank = chance.randint(2, 4), chance.randint(2, 3)
        lists = [[chance.choices((2, 3, 4, 5), k=rank) for _ in range(count)] for _ in range(2)]
        cases = cases_of(*(",".join("x".join(map(str, shape)) for shape in shapes) for shapes in lists))
        wanted = list({repr(pair): list(pair) for pair in zip(*lists, strict=True)}.values())
        assert [[spec["shape"] for spec in case.params["args"]] for case in cases] == wanted


def test_the_first_size_that_varies_is_the_key_of_the_sweep():
    assert [case.matrix for case in cases_of("8x64,8x256", "64x,256x")] == [{"n": 64}, {"n": 256}]
    assert text_of("8x64,8x256", "64x,256x").count("name:") == 1
    assert [case.matrix for case in cases_of("2x64,4x256")] == [{"n": 2}, {"n": 4}]
    assert [case.matrix for case in cases_of("2x2", "dim=0,1")] == [{"n": 0}, {"n": 1}]


def test_a_call_may_have_a_name_and_a_mode_and_may_come_twice():
    cases = cases_of("2x2", calls=["torch.tanh", "torch.tanh", "k.py:f@compile", "mine=k.py:f"])
    assert [(case.rival, case.code.call, case.mode) for case in cases] == [
        ("torch.tanh", "torch.tanh", "eager"),
        ("torch.tanh'", "torch.tanh", "eager"),
        ("k.py:f@compile", "k.py:f", "compile"),
        ("mine", "k.py:f", "eager"),
    ]


def test_a_suite_in_another_folder_finds_the_same_files():
    Path("suites").mkdir()
    Path("suites/s.yaml").write_text(text_of("2x2", calls=["k.py:f", "k.g", "k:h.i"], folder="suites"))
    assert [case.code.call for case in load_cases(["suites"])] == ["../k.py:f", "../k.py:g", "../k.py:h.i"]


@pytest.mark.parametrize(
    ("args", "calls", "message"),
    [
        (["1,024"], ["torch.tanh"], "--arg 1,024: a comma separates the items of a sweep"),
        (["2x2,"], ["torch.tanh"], "--arg 2x2,: expected a shape"),
        (["[1"], ["torch.tanh"], "--arg [1: not valid YAML"),
        (["no"], ["torch.tanh"], "--arg no: no would reach the kernel as text; write false"),
        (["a=1", "a=2"], ["torch.tanh"], "--arg a=2: a is given twice"),
        (["1,2", "1,2,3"], ["torch.tanh"], "--arg: lists move together"),
        ([], ["j.py:f"], "no file j.py"),
        ([], ["k.py"], "expected file.py:function"),
        ([], ["k.py:f@compil"], "unknown mode 'compil'; did you mean 'compile'?"),
        ([], ["a=k.py:f", "a=k.py:g"], "two calls are named 'a'"),
    ],
)
def test_a_mistake_is_named_with_no_line_of_a_file(args, calls, message):
    with pytest.raises(BenchError) as caught:
        cases_of(*args, calls=calls)
    assert str(caught.value).startswith(message)
