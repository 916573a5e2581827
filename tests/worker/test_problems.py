"""`op: problem`, on files in KernelBench's form."""

from dataclasses import replace

import pytest

from bench.errors import BenchError
from bench.plans.gating import check_case
from bench.records import Case, Ranking, Result, Timing
from bench.report.text.json_documents import results_json
from bench.report.views.problem_scores import problem_scores
from bench.suite.load.loader import load_cases
from tests.benchmarks import problems

PROBLEM = """
import torch
class Model(torch.nn.Module):
    def __init__(self, width):
        super().__init__()
        self.linear = torch.nn.Linear(width, 3)
    def forward(self, x, sizes, options):
        assert x.shape == shape and sizes == (2, 3) and options["to"] == torch.int32
        return self.linear(x)
rows, width = 4, 6
shape = (rows, width)
def get_inputs(): return [torch.ones(width, rows).T, (2, 3), {"to": torch.int32}]
def get_init_inputs(): return [width]
"""
SOLUTION = """
import torch
rows = 4
class ModelNew(torch.nn.Module):
    def __init__(self, width):
        super().__init__()
        self.linear, self.extension, self.kept = torch.nn.Linear(width, 3), torch, []
    def forward(self, x, *_):
        assert len(x) == rows and not x.is_contiguous()
        self.kept = self.kept or [self.linear(x)]
        return {}
"""


@pytest.fixture
def write(tmp_path):
    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)

    return write


def test_honest_solutions_pass_and_wrong_ones_that_allclose_takes_do_not(worker):
    chosen = "wide_softmax or batch_norm"
    cases = load_cases([problems.SUITE], f"({chosen}) and not rival=model")
    assert [check_case(worker, case, thorough=False).status for case in cases] == ["ok", "wrong"] * 2
    assert [problems.allclose_passes(case, 1e-2) for case in cases] == [True, True, True, False]


def test_a_problem_takes_other_sizes_and_a_solution_fails_alone(measure, write):
    write(
        {
            "p.py": PROBLEM,
            "right.py": SOLUTION.format("self.linear(x)"),
            "remembers.py": SOLUTION.format("self.kept[0]"),
            "reseeded.py": SOLUTION.format("self.linear(x)").replace(
                "super().__init__()", "super().__init__(); torch.rand(1)"
            ),
            "mirrored.py": SOLUTION.format("self.linear(x.flip(0))"),
            "prose.py": "Here is the kernel:",
        }
    )
    alone, model, right, remembers, reseeded, mirrored, prose, unknown = measure("""
    - {name: a, op: problem, problem: p.py, dtype: bf16}
    - {name: b, op: problem, problem: p.py, params: {rows: 5},
       solution: [right.py, remembers.py, reseeded.py, mirrored.py, prose.py]}
    - {name: c, op: problem, problem: p.py, params: {row: 5}}
    """)
    assert [(r.status, r.evidence.reference) for r in (alone, model, right)] == [
        *[("ok", "self")] * 2,
        ("ok", "suite"),
    ]
    assert (alone.bytes, right.flops, right.case.label) == (2 * (24 + 21 + 12), 2 * 5 * 6 * 3, "rows=5")
    assert (remembers.status, reseeded.status, prose.status) == ("wrong", "wrong", "error")
    assert "on new values" in remembers.reason and "weights" not in remembers.reason
    assert mirrored.status == "wrong"  # though it is right on the problem's own ones
    assert "its weights are not the model's" in reseeded.reason
    assert "SyntaxError" in prose.reason
    assert unknown.reason == "p.py assigns no 'row' at its top level; did you mean 'rows'?"


def test_a_folders_solutions_are_matched_by_name_and_no_file_is_run(write_suite, write):
    problem, solution = "class Model: pass\nraise SystemExit", "class Model: pass\nclass ModelNew: pass"
    write({f"level1/{name}.py": problem for name in ("10_sum", "2_max", "2_max_pool", "3_alone")})
    write({"level1/helper.py": "", "level1/10_sum_new.py": solution})
    names = (
        "2_max_pool",
        "2_max/a",
        "2_max/b",
        "level_1_problem_10_sample_0_kernel",
        "level_2_problem_3_sample_0_kernel",
    )
    write({f"run/{name}.py": solution for name in (*names, "3_alonely")})
    cases = load_cases([write_suite("- {name: b, op: problem, problem: level1/, solution: [run, level1]}")])
    assert [(case.name, case.rival) for case in cases if case.rival != "model"] == [
        ("b/2_max", "a"),
        ("b/2_max", "b"),
        ("b/2_max_pool", "solution"),
        ("b/10_sum", "level_1_problem_10_sample_0_kernel"),
        ("b/10_sum", "10_sum_new"),
    ]
    assert [case.name for case in cases if case.rival == "model"][2] == "b/3_alone"
    assert {case.code.reference for case in cases[:3]} == {"level1/2_max.py:Model"}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("op: problem", "needs a `problem`"),
        ("op: problem, problem: q.py", "no file q.py"),
        ("op: problem, problem: suite.yaml", "expected a Python file or a folder"),
        ("op: problem, problem: empty", "no Python file in empty defines"),
        (
            "op: problem, problem: p.py, solution: empty",
            "no solution that is named after a problem, as in p.py",
        ),
        ("op: problem, problem: p.py, call: torch.tanh", "takes no `call`"),
        ("op: problem, problem: p.py, params: {a b: 1}", "cannot be the name of a variable"),
        ("op: relu, solution: p.py", "`solution` is for `op: problem`"),
    ],
)
def test_a_mistake_in_the_keys_is_named(write_suite, write, keys, message):
    write({"p.py": PROBLEM, "empty/other.py": ""})
    with pytest.raises(BenchError, match=f"suite.yaml:2: .*{message}"):
        load_cases([write_suite(f"- {{name: b, {keys}}}")])


def test_fast_p_counts_each_problem_once_and_only_a_speed_up_that_is_sure():
    def row(name, *solutions):
        model = Case(f"{name}0", "s", name, "problem", rival="model")
        yield Result(model, "ok", timing=Timing(1.0), ranking=Ranking(1, baseline_id=model.id))
        for number, (status, low) in enumerate(solutions, 1):
            ranking = low and Ranking(1, low * 1.1, low, low * 1.2, model.id)
            yield Result(replace(model, id=f"{name}{number}", rival=str(number)), status, ranking=ranking)

    results = [*row("a", ("ok", 1.6), ("wrong", None)), *row("b", ("ok", 0.95)), *row("c")]
    (score,) = problem_scores([*results, *row("d", ("unchecked", 3.0))])
    assert (score.problems, score.solutions, score.unsolved, score.unchecked) == (4, 4, 1, 1)
    assert (score.right, score.fast_p) == (
        3 / 8,
        {"0.5": 3 / 8, "0.8": 3 / 8, "1": 1 / 8, "1.5": 1 / 8, "2": 0},
    )
    assert str(score).startswith(
        "s (4 problems, 4 solutions, 1 unchecked, 1 problem with none): 38% right; fast_0.5"
    )
    assert "problems" not in results_json(row("c"))


def test_a_solution_has_the_problems_names_and_cannot_change_them(measure, write):
    leaning = (
        "class ModelNew(Model):\n    def forward(self, x, *_): return torch.clone(self.linear(x[:rows]))"
    )
    meddling = (
        "scale = 2\nclass ModelNew(Model):\n    def forward(self, x, *_): return self.linear(x) * scale"
    )
    problem = PROBLEM.replace("return self.linear(x)", "return self.linear(x) * scale") + "scale = 1"
    write({"p.py": problem, "leaning.py": leaning, "meddling.py": meddling})
    results = measure(
        "- {name: a, op: problem, problem: p.py, params: {rows: 5}, solution: [leaning.py, meddling.py]}"
    )
    assert [result.status for result in results] == ["ok", "ok", "wrong"], results[1].reason


VAST = """
import torch
class Model(torch.nn.Module):
    def __init__(self, features, hidden, groups):
        super().__init__()
        self.linear, self.norm = torch.nn.Linear(features, hidden), torch.nn.GroupNorm(groups, hidden)
    def forward(self, x):
        return self.norm(self.linear(x)).softmax(dim)
batch_size, dim = 2**20, 1
input_shape = (2**20,)
features = 1024 * 1024
hidden, groups = 3 * 2**12, 3 * 2**9
def get_inputs(): return [torch.rand(batch_size, *input_shape)]
def get_init_inputs(): return [features, hidden, groups]
"""


def test_a_problem_that_is_too_large_names_shrink_which_makes_it_run(write, write_suite, worker):
    write({"vast.py": VAST, "fixed.py": PROBLEM.replace("rows, width = 4, 6", "rows, width = int(9000), 6")})
    suite = write_suite([{"name": n, "op": "problem", "problem": f"{n}.py"} for n in ("vast", "fixed")])
    whole, shrunk = load_cases([suite]), load_cases([suite], axes={"shrink": "1e4"})
    refused = check_case(worker, whole[0], thorough=False)
    assert refused.status == "error" and refused.reason.endswith("--shrink N makes a problem smaller")
    vast, fixed = (check_case(worker, case, thorough=False) for case in shrunk)
    assert (vast.status, fixed.status) == ("ok", "ok"), vast.reason
    assert vast.case.id != whole[0].id and vast.case.label == "shrink=10000"
    assert vast.evidence.notes[0] == (
        "--shrink changed batch_size from 1048576 to 64, input_shape from (1048576,) to (64,), "
        "features from 1048576 to 64, hidden from 12288 to 96, groups from 1536 to 96"
    )
    assert "a tensor still has 54,000 elements" in fixed.evidence.notes[0]


@pytest.mark.parametrize("typed", ["0", "-5", "many", "1e999", ""])
def test_shrink_takes_only_a_number_of_elements(typed):
    with pytest.raises(BenchError, match="--shrink takes a number of elements"):
        load_cases([problems.SUITE], axes={"shrink": typed})
