"""The search box against `-k`, in real Chromium."""

import random

from playwright.sync_api import expect

from bench.commands.stored.report import report
from bench.records import Result, Tolerance
from bench.suite.load.loader import load_cases
from bench.suite.selection import parse_selection
from tests.report.stores import result, store

TERMS = [
    *(
        "conv",
        "MKLDNN",
        "float16",
        "bf16",
        "bwd",
        "sparse",
        "csr",
        "channels-last",
        "k3",
        "to128",
        "64",
        "script",
    ),
    *(
        "layer3.4",
        "layer3.4.conv2",
        "1.conv",
        "downsample.0",
        "threads=4",
        "threads == 1",
        "dtype=fp32",
        "cold",
    ),
    *("groups=16", "stride=2", "kernel-size=3x3", "input=1,64,56,56", "bias=no", "density=5%", "op=linear"),
    *(
        "count=1",
        "cache=cold",
        "rtol=0.01",
        "rival=mine",
        "rival=none",
        "name=conv",
        "pattern=banded",
        "p=none",
    ),
]
FIND = """async (queries) => {
  const { cases, spellings } = await bench.load("catalog");
  const found = (query) => cases.filter(bench.search(query, cases, spellings).matches);
  return queries.map((query) => found(query).map(({ id }) => id));
}"""


def expression(rng, depth=2):
    if not depth or rng.random() < 0.3:
        return rng.choice(TERMS)
    form = rng.choice(["{} and {}", "{} OR {}", "not {} and {}", "({} or {})", "not ({} and {})"])
    return form.format(expression(rng, depth - 1), expression(rng, depth - 1))


def test_search_finds_what_k_selects(page, tmp_path):
    cases = load_cases(["smoke", "resnet50", "sparse"])[::2]
    unusual = {"threads": 4}, {"cold": True}, {"tolerance": Tolerance(rtol=0.01)}, {"rival": "mine"}
    cases += [result(params={"p": None}, **each).case for each in unusual]
    store(tmp_path, [Result(case, "ok") for case in cases])
    page.goto((report(tmp_path, tmp_path / "out").index.parent / "cases.html").as_uri())
    rng = random.Random(0)
    queries = [*TERMS, cases[3].id[:6], cases[3].id[:5], *(expression(rng) for _ in range(15))]
    for query, found in zip(queries, page.evaluate(FIND, queries), strict=True):
        assert set(found) == {case.id for case in parse_selection(query).among(cases)}, query
    one, four, both, module = page.evaluate(FIND, ["1 thread", "4 threads", "k3 mkldnn", "layer3.4.conv2"])
    assert (len(one), four) == (len(cases) - 1, [cases[-4].id])
    assert both == page.evaluate(FIND, ["k3 and mkldnn"])[0]
    assert {case.name for case in cases if case.id in module} == {"layer3.1.conv2"}
    for query, problem in (("grups=2", "No case has the key “grups”"), ("(conv or", "Expected a word")):
        page.get_by_role("searchbox").fill(query)
        expect(page.locator("#count")).to_contain_text(problem)
