import contextlib
import random

import pytest

from bench.errors import BenchError

CONV = """\
benchmarks:
  - name: a
    op: conv2d
    params:
      input: [1, 4, 8, 8]
      out_channels: 4
      kernel_size: 3
"""
CUSTOM = "benchmarks:\n  - name: a\n    op: custom\n    call: torch.sin\n"


@pytest.mark.parametrize(
    ("added", "message"),
    [
        ("    bakend: dense", "8: unknown key 'bakend'; did you mean 'backend'?"),
        ("    backend:\n    - dense\n    - mkldn", "10: unknown backend 'mkldn'; did you mean 'mkldnn'?"),
        ("      strid: 2", "8: unknown conv2d parameter 'strid'; did you mean 'stride'?"),
        ("      kernel_size: 1", "8: the key 'kernel_size' is repeated; it is first on line 7"),
        ("      Kernel-Size: 1", "8: the parameter 'Kernel-Size' is given twice"),
        ("      groups: 3", "8: 4 input channels do not divide by 3 groups"),
        ("      dilation: 5", "7: the kernel spans 11, which is larger than its input: 8 with padding"),
        ("      stride: 0", "8: stride: expected a whole number of at least 1, not 0"),
        (
            "      groups: $grup\n    matrix: {group: 1}",
            "8: $grup is not a key of the matrix; did you mean '$group'?",
        ),
        (
            "    matrix:\n      groups:\n      - 1\n      - 3",
            "11: 4 input channels do not divide by 3 groups (at groups=3)",
        ),
        (
            "    matrix:\n      groups:\n      - 1\n      - true",
            "11: groups: expected a whole number of at least 1, not True (at groups=True)",
        ),
        (
            "      stride: 1x$n\n    matrix: {n: 1}",
            "8: in '1x$n': a $name is replaced only as a whole value, as in [$n, $n]",
        ),
        ("      padding: 0x1", "8: 0x1 is a shape or hexadecimal; write [0, 1] or 1"),
        ("    backend: [$b]\n    matrix: {b: dense}", "8: write `backend: $b`, without a list around it"),
        ("    timeout: 5s", "8: timeout: expected a number, not '5s'"),
        ("    expect: {status: wrng}", "8: unknown status 'wrng'; did you mean 'wrong'?"),
        ("    exclude: {bias: maybe}", "8: bias: expected true or false, not 'maybe'"),
        (
            "    matrix: {groups: [1, 2]}\n    exclude: {groups: [2, 3]}",
            "9: groups is never 3; the matrix gives it [1, 2]",
        ),
        ("    args: [1]", "8: `args` is for `op: custom`; conv2d has `params` and its own reference"),
        ("  - name: b", "8: the key 'op' is missing"),
    ],
)
def test_a_wrong_benchmark_is_refused_with_its_line_and_cause(refusal, added, message):
    assert refusal(f"{CONV}{added}\n") == f"s.yaml:{message}"


@pytest.mark.parametrize(
    ("added", "message"),
    [
        ("args: [{file: a.mtx}]", "no file a.mtx (looked for a.mtx)"),
        ('args: [{file: "a.**"}]', "no file a.** (looked for a.**)"),
        ("args: [{file: 3}]", "file: expected the name of a file, not 3"),
        ("args: [{shape: 2, fil: ones}]", "unknown tensor key 'fil'; did you mean 'fill'?"),
        (
            "args: [{shape: 2, high: 3}]",
            "`high` needs `fill: integers`; for other fills, use `scale` and `offset`",
        ),
        ("args: [{shape: 4x4, strides: [1]}]", "4x4 needs 2 strides, not 1"),
        (r'args: ["\ud800"]', r"the character '\ud800' cannot be used in a suite"),
        (r'args: ["\U99999999"]', "not valid YAML: an unknown version or character code"),
        (f"args: [{'9' * 101}]", "an integer has at most 100 digits"),
        ('args: [!!int ""]', "cannot read '' as int"),
        ("args: [!!binary aa]", "the tag binary has no meaning in a suite"),
        ("exclude: {args: 1}", "unknown key 'args'; choose from backend, mode, dtype, pass, threads"),
        (
            'raises: "a{99999999999}"',
            "'a{99999999999}' is not a regular expression: the repetition number is too large",
        ),
    ],
)
def test_a_wrong_custom_op_is_refused_with_its_line_and_cause(refusal, added, message):
    assert refusal(f"{CUSTOM}    {added}\n") == f"s.yaml:5: {message}"


@pytest.mark.parametrize(
    ("text", "start"),
    [
        ("", "1: the file is empty; a suite needs `benchmarks:`"),
        ("- a", "1: the suite: expected a mapping of keys to values"),
        ("benchmarks:\n\t- a", "2: not valid YAML: "),
        ("%YAML 1.2\n---\nsuit: a", "3: unknown key 'suit'; did you mean 'suite'?"),
        ("%YAML 1.3\n---\na: 1", "1: not valid YAML: "),
        (b"\n\nsuite: caf\xe9\n", "3: unacceptable character #x00e9"),
        ("suite: ééééé\n\n\na: \x01", "4: unacceptable character #x0001"),
    ],
)
def test_a_file_that_is_no_suite_is_refused_with_its_line(refusal, text, start):
    assert refusal(text).startswith(f"s.yaml:{start}")


def test_a_comma_that_splits_a_shape_into_keys_is_explained(refusal):
    text = "benchmarks: [{name: a, op: linear, params: {input: 1,3, out_features: 2}}]"
    assert "inside { } a comma starts a new key" in refusal(text)


def test_two_cases_with_one_id_name_both_places(refusal):
    message = refusal(CONV + CONV.removeprefix("benchmarks:\n").replace("size: 3", "size: [3, 3]"))
    assert message.startswith("s.yaml:8: two cases have the same id, ")
    assert message.endswith("is also at s.yaml:2; remove the repeat, or give it another name")


def test_no_value_in_any_place_gives_a_traceback(load):
    template = """
    defaults: {{dtype: {}, timeout: {}}}
    benchmarks:
    - {{name: {}, op: {}, params: {{input: {}, kernel_size: {}}}, matrix: {{stride: {}}}, exclude: {}}}
    - {{name: b, op: custom, call: {}, args: [{{shape: {}, density: {}, strides: {}}}], expect: {}}}
    """
    good = ["half", "1", "a", "max_pool2d", "1x1x4x4", "2", "[1, 2]", "{stride: 1}", "torch.sin", "2x2"]
    good += ["0.5", "[2, 1]", "{status: error}"]
    odd = ["null", "true", "-1", "1e400", ".nan", "''", "x", "$x", "$stride", "[]", "[[]]", "[null]", "{}"]
    odd += ["{a: b}", "{shape: {}}", "{input: []}", "{file: []}", "[{stride: {}}]", "5%", "2026-01-01"]
    assert load(template.format(*good))
    source = random.Random(0)
    for _ in range(200):
        typed = good.copy()
        typed[source.randrange(len(good))] = source.choice(odd)
        with contextlib.suppress(BenchError):
            load(template.format(*typed))


PASTED = """\
# a comment
benchmarks:
  - name: a
    op: custom
    call: torch.add  # another
    args: [{shape: [2, 3]}, 2]
    kwargs: {alpha: 3}
    dtype:
      - float32
"""


@pytest.mark.parametrize("character", "\xa0\u2009\u202f\u3000\u200b\u2060\ufeff\u200e\xad")
def test_an_invisible_character_changes_nothing_or_is_named_with_its_line(load, character):
    clean, refused = load(PASTED), 0
    for at in (at for at, each in enumerate(PASTED) if each in " \n"):
        try:
            assert load(PASTED[:at] + character + PASTED[at + (PASTED[at] == " ") :]) == clean
        except BenchError as error:
            line, refused = PASTED.count("\n", 0, at) + 1, refused + 1
            assert f"U+{ord(character):04X}" in str(error), error
            assert f"s.yaml:{line}:" in str(error) or f"; line {line} has" in str(error), error
    assert refused > 30


def test_a_no_break_space_between_words_or_in_quotes_is_text(load):
    for written, name in (("a\xa0b", "a\xa0b"), ("'a\xa0 b'", "a\xa0 b")):
        assert load(PASTED.replace("name: a", f"name: {written}"))[0].name == name
