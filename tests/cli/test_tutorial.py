"""Follows docs/guides/tutorial.md as a reader would: its files, its edits and its commands."""

import doctest
import re
import shlex
import subprocess
import sys
from pathlib import Path

from bench import load
from bench.suite.load.loader import load_cases

PAGE = Path(__file__).parents[2] / "docs" / "guides" / "tutorial.md"
CODE_BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ (.+)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
# The parts of the output that no timing affects: statuses, case ids and the difference between the sides.
UNTIMED = re.compile(
    r"^\w* +\d+x\d+(?: \w+)? +dense +\w+|^wrong: .*|^\d+ cases: .*|^Each side .*", re.MULTILINE
)
SHORT_BUDGET = "--budget", "1"  # seconds: both sides are still checked, and no verdict is needed


def save(folder, language, block):
    """A block's first line names its file. A diff replaces one line of that file."""
    heading, *lines = block.splitlines()
    path = folder / heading.removeprefix("# ")
    if language == "diff":
        old, new = (line[1:] for line in lines)
        assert path.read_text().count(old) == 1
        path.write_text(path.read_text().replace(old, new))
    else:
        path.write_text(block)


def test_the_tutorial_gives_the_statuses_that_it_shows(bench, tmp_path, monkeypatch, capsys):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "displayhook", sys.__displayhook__)
    exits = []
    for language, block in CODE_BLOCK.findall(PAGE.read_text("utf-8")):
        if language == "pycon":
            names = {}
            for example in doctest.DocTestParser().get_examples(block.replace("\n\n", "\n")):
                exec(compile(example.source, "<tutorial>", "single"), names)
                assert UNTIMED.findall(capsys.readouterr().out) == UNTIMED.findall(example.want)
            del sys.modules["kernels"]
            continue
        if language != "console":
            save(tmp_path, language, block)
            continue
        for command, shown in COMMAND.findall(block):
            program, *args = shlex.split(command)
            if command == "echo $?":
                assert exits[-1][1] == int(shown)
            elif program == "bench":
                done = bench(*args, *(SHORT_BUDGET if args[0] == "compare" else ()))
                assert UNTIMED.findall(done.stdout) == UNTIMED.findall(shown) != [], done.stderr
                exits.append((args[0], done.returncode))
            else:
                subprocess.run([program, *args], cwd=tmp_path, check=True)

    timed, compared = (load(tmp_path / "results").query(f"kind == '{kind}'") for kind in ("run", "compare"))
    assert timed.time_ns.count() == 2
    assert [*compared.base_status, *compared.status] == ["ok"] * 4
    # Noise may change the verdict, but the exit status must agree with it.
    assert set(compared.verdict) <= {"faster", "same", "slower", "inconclusive"}
    verdicts = set(compared.verdict)
    allowed = {1} if "slower" in verdicts else {0, 3} if verdicts == {"inconclusive"} else {0}
    assert exits.pop(3) in [("compare", status) for status in allowed]  # 3 if the time ran out
    assert exits == [("check", 1), ("check", 0), ("run", 0), ("time", 0)]
    assert [case.rival for case in load_cases([tmp_path / "ranked.yaml"])] == ["torch", "mine"] * 2
