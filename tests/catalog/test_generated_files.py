"""The files that `make generated` writes are current."""

import json
import re

import pytest

from bench.catalog.op import Op, Operand, Workload, checked_input
from bench.catalog.ops import OPS
from bench.catalog.parameters import integer, tensor
from bench.serialisation import digest
from bench.suite.load.loader import load_cases
from tests.catalog.generated_files import GENERATORS, ROOT, smoke_suite, suites_page


@pytest.mark.parametrize("name", GENERATORS)
def test_a_generated_file_is_current(name):
    text = (ROOT / name).read_text("utf-8")
    assert text == GENERATORS[name](text), "run: make generated"


def test_the_reference_has_every_promised_command_with_its_options():
    page = (ROOT / "docs/reference/commands.md").read_text("utf-8")
    sections = dict(re.findall(r"^### (.+?)\n(.*?)(?=^#)", page, re.MULTILINE | re.DOTALL))
    promised = json.loads((ROOT / "tests/fixtures/surface.json").read_text("utf-8"))
    for command in (name for name in promised if name.startswith("bench ")):
        own = sections[command.removeprefix("bench ")]
        for option in promised[command]:
            explained = (
                sections["Shared options"] if re.search(f"^.Shared.*`{option}`", own, re.MULTILINE) else own
            )
            assert re.search(f"^- `{option}[ `]", explained, re.MULTILINE), (command, option)


def test_smoke_has_every_built_in_op():
    assert {case.op for case in load_cases(["smoke"])} >= {name for name, op in OPS.items() if op.built_in}


def test_smoke_keeps_the_ids_and_order_of_its_released_dense_cases():
    assert digest([case.id for case in load_cases(["smoke"], "dense")][:30]) == "6d1bff202b5afdc7"


def test_a_new_op_gets_a_row_in_the_docs_and_the_last_smoke_benchmark(monkeypatch):
    op = Op(
        "shift",
        {"input": tensor(), "places": integer(), "dim": integer(-1, minimum=-4, doc="the axis")},
        lambda params: Workload({"input": Operand(checked_input(params))}, None),
        {"channels_last": (), "mkldnn": ()},
        examples=[{"input": [2, 3], "places": 1}],
    )
    monkeypatch.setitem(OPS, op.name, op)
    page = suites_page((ROOT / "docs/reference/suites.md").read_text("utf-8"))
    assert "| `shift` | any shape | `places` | `dim` -1 (the axis) |" in page
    smoke = (ROOT / "suites/smoke.yaml").read_text("utf-8")
    added = "name: shift", "op: shift", "params: {input: [2, 3], places: 1}", "backend: [dense, mkldnn]"
    assert smoke_suite(smoke) == smoke + "  - " + "\n    ".join(added) + "\n"
