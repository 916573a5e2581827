import random

import pytest
import torch
import torch.nn.functional as F
from torch import empty

from bench.catalog.parsers import Invalid
from bench.suite.formats.benchdnn import BenchdnnProblem
from bench.suite.formats.benchdnn_lists import read_problems
from bench.suite.load.loader import load_cases


def only(text):
    (problem,) = read_problems(text)
    return problem


def test_a_convolution_has_torchs_parameters():
    assert only('mb5_g2ic8oc6_ih9oh3kh3sh2dh1_iw7kw1_n"net:layer*3"') == BenchdnnProblem(
        "net:layer",
        3,
        "conv2d",
        {
            "input": [5, 8, 9, 7],
            "out_channels": 6,
            "kernel_size": [3, 1],
            "stride": [2, 1],
            "padding": [0, 0],
            "dilation": [2, 1],
            "groups": 2,
        },
    )


@pytest.mark.parametrize(
    ("text", "op", "some"),
    [
        ("ic3oc4iw5kw3", "conv1d", {"input": [2, 3, 5]}),
        ("ic3oc4id5od5kd3", "conv3d", {"input": [2, 3, 5, 5, 5], "padding": [1, 1, 1]}),
        ("ic3oc4ih56oh28kh1sh2", "conv2d", {"padding": [0, 0]}),  # -1/2 rounds toward zero
        ("ic3oc4ih8oh8kh4", "conv2d", {"padding": "same"}),
        ("ic64ih112oh56kh3sh2", "max_pool2d", {"padding": [0, 0], "ceil_mode": True}),
        ("ic4iw8kw2", "max_pool2d", {"input": [2, 4, 1, 8], "stride": [1, 1], "ceil_mode": False}),
        ("--alg=avg_np ic4ih8kh3ph1", "avg_pool2d", {"count_include_pad": False}),
        ("--alg=avg_p ic4ih8oh4kh3sh2", "avg_pool2d", {"divisor_override": 9, "ceil_mode": True}),
        ("ic512ih7oc10", "linear", {"input": [2, 25088], "out_features": 10}),
    ],
)
def test_a_descriptor_tells_its_op(text, op, some):
    problem = only(text)
    assert (problem.op, {name: problem.params[name] for name in some}) == (op, some)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("ic3oc4ih8oh4kh3sh2ph0", "[0, 0] before and [1, 1] after"),
        ("ic3oc4ih9oh2kh3", "[-2, -2] before"),
        ("ic4id8kd2", "three dimensions"),
        ("ic4ih8kh3ph2", "half the kernel"),
        ("--alg=avg_p ic4ih8kh3dh1", "no dilation"),
        ("mb0ic4oc4", "size of zero"),
    ],
)
def test_what_torch_cannot_express_keeps_its_name_and_says_why(text, reason):
    problem = only(f"{text}nodd")
    assert (problem.name, problem.op) == ("odd", None)
    assert reason in problem.reason


def test_a_list_is_split_on_white_space_and_follows_its_options():
    text = "# ic1oc1\r\nic1oc2 --dt=bf16 ic3\\\r\n oc4 # more\n--mb=1,7 --batch=other --reset ic9oc9"
    problems = read_problems(text, {"other": "mb3ic5oc6"}.__getitem__)
    assert [problem.params["input"] for problem in problems] == [[2, 1], [2, 3], [1, 5], [7, 5], [2, 9]]
    with pytest.raises(Invalid, match="includes itself"):
        read_problems("--batch=self", lambda _: "--batch=self")


@pytest.mark.parametrize(
    "text", ["ic3oc4xx1", "ic3oc-4", "oc4ih3kh3", "ic3oc4ih3kh3iw3", "ic3oc4id3kd3ih3kh3", "g2ic3oc4ih3kh3"]
)
def test_a_bad_descriptor_gives_its_line(text):
    with pytest.raises(Invalid, match=f"line 2: {text}: "):
        read_problems(f"ic1oc1\n{text}")


@pytest.mark.filterwarnings("ignore:Using padding='same'")
def test_torch_gives_the_descriptors_output_size():
    draw, ran = random.Random(0), 0
    for _ in range(600):
        sizes = {"i": (5, 12), "o": (1, 12), "k": (1, 4), "s": (1, 3), "d": (0, 1), "p": (0, 2)}
        keys = {key: draw.randint(*span) for key, span in sizes.items() if key != "p" or draw.random() < 0.5}
        problem = only(draw.choice(["ic1oc1", "ic1"]) + "".join(f"{k}h{v}" for k, v in keys.items()))
        if problem.op:
            params = dict(problem.params)
            if params.pop("out_channels", None):
                params["weight"] = empty(1, 1, *params.pop("kernel_size"))
            output = getattr(F, problem.op)(empty(params.pop("input")), **params)
            assert output.shape[2:] == (keys["o"], keys["o"])
            ran += 1
    assert ran > 100


def test_a_key_that_adds_no_axis_leaves_the_problem_square():
    params = only("mb1ic4_ih9oh5_kh3ph0_dh1dw1").params
    assert (params["input"], params["kernel_size"], params["dilation"]) == ([1, 4, 9, 9], [3, 3], [2, 2])
    assert only("ic3oc4ih8kh3_sw1pw0dw0").params == only("ic3oc4ih8kh3").params


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ("--match=.*keep.*", ["keep"]),
        ('--match="oc[5-8]"', ["drop"]),
        ("--match=keep --match=", ["keep", "drop"]),
        ("--match=keep --reset", ["keep", "drop"]),
        ("--conv -v1 --start=0 --attr-post-ops=relu --skip-impl=ref", ["keep", "drop"]),
    ],
)
def test_match_keeps_the_problems_that_hold_its_pattern(options, kept):
    text = f'{options}\nic4oc4_ih8kh3n"keep"\n--batch=more'
    assert [problem.name for problem in read_problems(text, lambda _: 'ic4oc8_ih8kh3n"drop"')] == kept


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--start=2", "use -k"),
        ("--matmul", "--conv, --deconv, --pool and --ip only"),
        ("--macth=a", "did you mean '--match'"),
        ("--match=a|b", "differently on each system"),
        ("--match=[a", "not a regular expression"),
        ("--match=a*a*a*a*b", "at most 3 stars"),
    ],
)
def test_an_option_that_cannot_be_applied_is_refused(option, message):
    with pytest.raises(Invalid, match=f"line 2: .*{message}"):
        read_problems(f"ic1oc1\n{option}\nic4oc4ih8kh3")


def test_every_pooling_with_an_output_size_becomes_a_case(load, tmp_path):
    """oneDNN's own lists have windows that lie wholly in the padding, or that span more than the input."""
    draw, descriptors = random.Random(0), []
    spans = {"i": (1, 14), "o": (1, 14), "k": (1, 6), "s": (1, 4), "p": (0, 4), "d": (0, 3)}
    for number in range(1500):
        axes = draw.choice(["h", "hw"])
        given = [key + axis for axis in axes for key in spans if key in "iok" or draw.random() < 0.6]
        given += ["dw"] * (axes == "h")
        sizes = "".join(f"{key}{draw.randint(*spans[key[0]])}" for key in given)
        descriptors.append(f"--alg={draw.choice(['max', 'avg_p', 'avg_np'])} ic4_{sizes}n{number}")
    (tmp_path / "list").write_text("\n".join(descriptors))
    cases = load("benchmarks: [{name: a, shapes: list}]")
    assert [case.name for case in cases] == [f"a/{number}" for number in range(1500)]
    assert {case.op for case in cases} == {"max_pool2d", "avg_pool2d", "inexpressible"}


def test_a_deconvolution_is_read_as_one_after_its_option_or_under_its_op(write_suite, tmp_path):
    layer = "ic4ih5oc6oh10kh3sh2ph1"
    problems = read_problems(f"--deconv --reset {layer} ic4iw5oc6kw3 --conv ic4ih5oc6kh3")
    assert [each.op for each in problems] == ["conv_transpose2d", "conv_transpose2d", "conv2d"]
    (tmp_path / "list").write_text(layer)
    (case,) = load_cases([write_suite([{"name": "b", "shapes": "list", "op": "deconv"}])])
    assert (case.op, case.params["padding"], case.params["output_padding"]) == (
        problems[0].op,
        [1, 1],
        [1, 1],
    )


def test_a_deconvolution_cuts_from_torchs_full_output_what_benchdnn_does():
    rng, expressed = random.Random(3), 0
    for _ in range(200):
        size, kernel, stride, gaps, before = (
            rng.randint(*r) for r in [(2, 6), (1, 4), (1, 3), (0, 1), (0, 2)]
        )
        x, weight = torch.arange(1.0, size + 1).view(1, 1, 1, -1), torch.ones(1, 1, 1, kernel).cumsum(-1)
        full = F.conv_transpose2d(x, weight, stride=(1, stride), dilation=(1, gaps + 1)).flatten()
        output = max(1, len(full) - 2 * before + rng.randint(-1, 2))
        problem = only(f"--deconv mb1ic1oc1iw{size}ow{output}kw{kernel}sw{stride}dw{gaps}pw{before}")
        if problem.op:
            expressed += 1
            given = {key: problem.params[key] for key in ("stride", "padding", "output_padding", "dilation")}
            wanted = F.pad(full, (0, output))[before : before + output]
            assert torch.equal(F.conv_transpose2d(x, weight, **given).flatten(), wanted)
    assert 60 < expressed < 200
