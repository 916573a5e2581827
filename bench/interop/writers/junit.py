"""Writes JUnit XML for GitLab and Jenkins: one test for each case, which fails on a finding."""

from xml.etree import ElementTree

from junitparser import Error, Failure, JUnitXml, Skipped, TestCase, TestSuite

from bench.grouping import group_by
from bench.interop.writers import case_names
from bench.metrics import TIME, evidence_texts, measurements
from bench.records import Result, Run
from bench.wording import printable


def write(run: Run) -> str:
    by_suite = group_by(run.results, lambda result: result.case.suite)
    cases = {suite: list(map(_test, results)) for suite, results in by_suite.items()}
    if not run.finished or run.missing_shards:
        whole = TestCase("every case ran", "bench")
        whole.result = [_outcome(Error, "unfinished", "the run is unfinished, or lacks a shard")]
        cases.setdefault("bench", []).append(whole)
    report = JUnitXml(printable(run.manifest.label or run.id))
    for name, tests in cases.items():
        suite = TestSuite(printable(name))
        suite.add_testcases(tests)
        report.add_testsuite(suite)
    report.update_statistics()
    root = ElementTree.fromstring(report.tostring())
    for test in root.iterfind(".//testcase[@time]"):  # the schema's decimals have no exponent
        test.set("time", f"{float(test.attrib['time']):.12f}")
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'


def _test(result: Result) -> TestCase:
    test = TestCase(printable(case_names.title(result.case)), printable(result.case.suite))
    if time_ns := measurements(result).get(TIME):
        test.time = time_ns / 1e9
        test.system_out = ", ".join(
            [f"{TIME.format(time_ns)} a call", *evidence_texts(vars(result.evidence)), result.status]
        )
    verdict, reason = result.verdict, result.reason or ""
    if verdict and verdict.verdict in ("slower", "broken"):
        ratio = f"{verdict.ratio:.3f} times the base's time" if verdict.ratio else ""
        ratio += f"; cause: {verdict.cause}" if verdict.cause else ""
        test.result = [_outcome(Failure, verdict.verdict, verdict.explanation or ratio or reason)]
    elif result.failed:
        test.result = [_outcome(Failure if result.status == "wrong" else Error, result.status, reason)]
    elif result.known_fault and result.case.expect:
        test.result = [_outcome(Skipped, "known fault", result.case.expect.reason)]
    elif verdict and verdict.verdict in ("inconclusive", "skipped"):
        test.result = [_outcome(Skipped, verdict.verdict, verdict.explanation or reason)]
    elif result.status != "ok":
        test.result = [_outcome(Skipped, result.status, reason)]
    return test


def _outcome(kind: type[Failure | Error | Skipped], word: str, reason: str) -> Failure | Error | Skipped:
    """Jenkins shows the message, and GitLab the text."""
    message = printable(f"{word}: {reason}" if reason else word)
    outcome = kind(message, word)
    outcome.text = message
    return outcome
