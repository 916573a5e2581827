import re
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator
from ruamel.yaml import YAML

from bench.suite.write.json_schema import suite_schema

ROOT = Path(__file__).parents[2]
MAX_BENCHMARKS = 120  # of a suite: more than any has but `models`, which would take seconds
VALIDATOR = Draft202012Validator(suite_schema())


def test_the_schema_is_a_valid_one():
    Draft202012Validator.check_schema(suite_schema())


@pytest.mark.parametrize("path", sorted((ROOT / "suites").glob("*.yaml")), ids=lambda path: path.name)
def test_each_built_in_suite_fits_the_schema(path):
    start = "\n  - ".join(path.read_text().split("\n  - ")[:MAX_BENCHMARKS])
    VALIDATOR.validate(YAML(typ="safe").load(start))


@pytest.mark.parametrize("wrong", [{"bakend": "dense"}, {"backend": "mkldn"}, {"params": {"strid": 1}}])
def test_the_schema_marks_an_unknown_word(wrong):
    assert not VALIDATOR.is_valid({"benchmarks": [{"name": "a", "op": "conv2d", **wrong}]})


def test_the_examples_in_the_reference_load_and_fit_the_schema(load, tmp_path):
    (tmp_path / "kernels.py").touch()
    (tmp_path / "stiffness.mtx").write_text("%%MatrixMarket matrix array real general\n1 1\n1\n")
    page = "".join(
        (ROOT / "docs" / name).read_text("utf-8") for name in ("reference/suites.md", "guides/run.md")
    )
    examples = [text for text in re.findall(r"```yaml\n(.*?)```", page, re.DOTALL) if "benchmarks:" in text]
    assert examples
    for text in examples:
        (tmp_path / "shapes_resnet_50").write_text("ic8ih7oc8kh3")
        assert load(text)
        VALIDATOR.validate(YAML(typ="safe").load(text))
