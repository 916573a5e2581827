"""What a suite's writer meant is what runs, or else the suite is refused."""

import random

import pytest

from bench.errors import BenchError
from bench.suite.load.loader import load_cases
from bench.suite.write.yaml_writer import flow_style

RELU = "benchmarks:\n  - name: a\n    op: relu\n"
CUSTOM = "benchmarks:\n  - name: a\n    op: custom\n    call: torch.relu\n"


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ("[512, 1,024, 2,048]", "1,024"),
        ("[512, 16,384]", "16,384"),
        ("[1,048,576]", "1,048,576"),
        ("[512, 1, 024]", "1, 024"),
        ("[0,05]", "0,05"),
        ("[0,5, 0,25]", "0,5"),
        ("[0,5%]", "0,5%"),
        ("[[8, 4,096]]", "4,096"),
        ("[{shape: [8], scale: 0,05}]", "0,05"),
    ],
)
def test_a_comma_inside_a_number_is_refused(refusal, values, named):
    text = f"{RELU}    params: {{input: [$n]}}\n    matrix: {{n: {values}}}"
    assert refusal(text).startswith(f"s.yaml:5: the comma in {named} separates two values")


@pytest.mark.parametrize("shape", ["1,024", "8x1,024", "'1,024'", "1 024", "[8, 2.000]", "8x2.000"])
def test_a_size_with_a_mark_for_thousands_is_refused(refusal, shape):
    assert refusal(f"{RELU}    params:\n      input: {shape}").startswith("s.yaml:5: ")


def test_a_list_with_one_style_of_comma_keeps_its_items(load):
    draw = random.Random(0)
    for _ in range(60):
        shape = [draw.choice([1, 3, 16, 100, 224, 1024]) for _ in range(draw.randint(1, 4))]
        written = draw.choice([",", ", ", " , ", ",\n      "]).join(map(str, shape))
        assert load(f"{RELU}    params: {{input: [{written}]}}")[0].params["input"] == shape


def test_text_keeps_the_digits_that_it_was_written_with(load):
    text = "suite: 1.10\ndefaults: {tags: 007}\nbenchmarks:\n- &a {name: 2.10, op: relu, params: {input: 4}, "
    first, second = load(text + "tags: [2.10, 1e3, true]}\n- {<<: *a, dtype: float64}")
    for case in (first, second):
        assert (case.suite, case.name, case.tags) == ("1.10", "2.10", ("007", "2.10", "1e3", "true"))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("kwargs: {inplace: no}", "no would reach the kernel as text; write false, or put it in quotes"),
        ("args: [{shape: [4]}, [Yes]]", "write true"),
        ("matrix: {inplace: [on, off]}", "write true"),
        ("kwargs: {bias: None}", "write null"),
        ("kwargs:\n      eps: 0,05", "write a number with no comma"),
    ],
)
def test_a_word_that_a_kernel_would_take_for_text_is_refused(refusal, keys, message):
    assert message in (said := refusal(f"{CUSTOM}    {keys}"))
    assert said.startswith(f"s.yaml:{5 + keys.count(chr(10))}: ")


def test_quoted_words_and_the_flags_of_built_in_ops_are_what_they_say(load):
    words = {"a": "no", "b": "None", "c": "none", "d": False}
    assert load(f"{CUSTOM}    kwargs: {flow_style(words)}")[0].params["kwargs"] == words
    assert load(RELU + "    params: {input: 4, inplace: no}")[0].params["inplace"] is False


def test_a_misspelt_key_in_a_selection_is_refused(load, refusal):
    text = f"{CUSTOM}    matrix: {{beta: [1, 2]}}"
    assert refusal(text, "not bta=1") == "-k: no case has the key 'bta'; did you mean 'beta'?"
    assert "did you mean 'backend'" in refusal(text, "a or backnd=dense")
    assert [len(load(text, select)) for select in ("not Beta=1", "not groups=2", "density=5%")] == [1, 2, 0]


def test_a_density_of_zero_stores_nothing(load):
    spec = "{shape: [8, 8], density: $d, pattern: block}"
    text = f"benchmarks: [{{name: a, op: sparse_matmul, params: {{input: {spec}, columns: 2}}, "
    empty, sparse = load(text + "matrix: {d: [0, 1e-9]}}]")
    assert (empty.density, empty.flops, sparse.density > 0) == (0, 0, True)


def test_suites_may_be_given_in_a_list():
    assert load_cases([["linear", "pooling"]]) == load_cases(["linear", "pooling"])
    with pytest.raises(BenchError, match="expected a path or a list of paths, not 3"):
        load_cases([["linear", 3]])
