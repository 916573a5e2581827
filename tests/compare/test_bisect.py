import json
import os
import subprocess
import sys

import pytest

from bench.commands.comparing.bisect import judge, search
from bench.records import Case, Result, Verdict


@pytest.mark.parametrize("count", range(1, 9))
def test_the_search_always_holds_the_first_bad_one_and_narrows_as_far_as_skips_allow(count):
    for first_bad in range(count):
        for mask in range(2 ** (count - 1)):
            answers = ["skip" if mask >> n & 1 else "bad" if n >= first_bad else "good" for n in range(count)]
            asked = []
            found = search(count, lambda n, answers=answers, asked=asked: asked.append(n) or answers[n])
            assert first_bad in found
            assert [answers[n] for n in found] == ["skip"] * (len(found) - 1) + ["bad"]
            assert len(set(asked)) == len(asked)
            assert mask or len(asked) <= 1 + (count - 1).bit_length()


def test_there_is_nothing_to_search_if_the_last_is_not_bad():
    assert not search(5, lambda index: "good")


@pytest.mark.parametrize(
    ("verdicts", "find", "answer"),
    [
        (["same", "faster"], "slower", "good"),
        (["inconclusive", "slower"], "slower", "bad"),
        (["same", "inconclusive"], "slower", "skip"),
        (["same", "broken"], "slower", "skip"),
        (["skipped"], "slower", "skip"),
        (["inconclusive", "slower"], "broken", "good"),
        (["same", "broken"], "broken", "bad"),
    ],
)
def test_doubt_is_never_good_or_bad(verdicts, find, answer):
    results = [
        Result(
            Case("i", "s", "n", "custom"),
            "ok",
            verdict=Verdict(kind, None if kind in ("broken", "skipped") else 1.0, base_status="ok"),
        )
        for kind in verdicts
    ]
    assert judge(results, find)[0] == answer


@pytest.fixture
def builds(tmp_path, write_suite):
    """Builds 0 to 3 as scripts. The kernel is wrong from build 2, and `dead` cannot start."""
    benchmark = {"name": "b", "op": "custom", "call": "kernels.py:kernel", "reference": "torch.neg"}
    kernel = "def kernel(x): return x if int(os.environ['BUILD']) >= 2 else -x"
    write_suite([benchmark | {"args": [{"shape": [8]}]}], kernel)
    scripts = {str(n): f'BUILD={n} exec "{sys.executable}" "$@"' for n in range(4)} | {"dead": "exit 1"}
    for name, line in scripts.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{line}\n")
        (tmp_path / name).chmod(0o755)


@pytest.mark.skipif(os.name != "posix", reason="builds are shell scripts")
@pytest.mark.usefixtures("builds")
class TestRealBuilds:
    def test_the_first_bad_build_of_a_list_is_found(self, bench, tmp_path):
        later = [word for name in ("1", "2", "3") for word in ("--build", f"./{name}")]
        done = bench("bisect", "suite.yaml", "--good", "./0", *later, "--find", "broken", "--json")
        document = json.loads(done.stdout)
        assert (done.returncode, document["first_bad"]) == (1, "./2")
        assert [step["answer"] for step in document["steps"]] == ["bad", "bad", "good"]
        assert not (tmp_path / "results").exists()

    def test_a_build_that_cannot_start_is_skipped(self, bench):
        done = bench("bisect", "suite.yaml", "--good", "./0", "--build", "./dead")
        assert (done.returncode, done.stdout) == (125, "skip\n")

    def test_bad_input_stops_git_and_marks_no_commit_bad(self, bench, tmp_path):
        assert bench("bisect", "absent.yaml", "--good", "./0").returncode == 2
        identity = "-c", "user.name=test", "-c", "user.email=test@example.invalid"
        for command in (["init"], [*identity, "commit", "--allow-empty", "-m", "first"], ["bisect", "start"]):
            subprocess.run(["git", *command], cwd=tmp_path, check=True, capture_output=True)
        for mistake in (["absent.yaml"], ["smoke", "--treshold", 20], ["smoke", "-k", "nothing"]):
            assert bench("bisect", *mistake, "--good", "./0").returncode == 128
