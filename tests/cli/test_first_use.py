import os
import pty
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from bench.commands.suites.init import init
from bench.errors import BenchError

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "store-format-1"
COLOUR = re.compile(r"\x1b\[(\d+;)*(3|4|9|10)\d[;m]")


def test_the_first_suite_is_right_as_it_stands(bench, tmp_path, measure):
    assert "bench run suite.yaml" in bench("init").stdout
    text = (tmp_path / "suite.yaml").read_text()
    results = measure(text.partition("\nbenchmarks:\n")[2])
    assert len(results) == 16 and {result.status for result in results} <= {"ok", "unsupported"}
    assert {result.case.op for result in results if result.time_ns} == {"conv2d", "custom"}


def test_init_replaces_nothing(tmp_path):
    path = init(tmp_path / "new" / "mine.yml")
    path.write_text("edited")
    with pytest.raises(BenchError, match="exists already"):
        init(path)
    assert path.read_text() == "edited"


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("imp", ["import"]), ("run --sha", ["--shard"]), ("run sm", ["smoke", "small.yaml"])],
)
def test_the_shell_completes_commands_options_and_suites(bench, tmp_path, typed, offered):
    for name in ("small.yaml", "smudge.txt"):
        (tmp_path / name).touch()
    asked = {"_BENCH_COMPLETE": "complete_bash", "COMP_WORDS": f"bench {typed}"}
    assert bench(env=os.environ | asked | {"COMP_CWORD": str(len(typed.split()))}).stdout.split() == offered


@pytest.mark.parametrize("args", [("show", "sealed", "--results", str(FORMAT_1)), ("run", "--nonsense")])
def test_a_terminal_gets_colour_unless_no_color_is_set(args):
    def on_terminal(**variables):
        ours, theirs = pty.openpty()
        env = {name: value for name, value in os.environ.items() if "COLOR" not in name}
        command, env = [sys.executable, "-m", "bench", *args], env | {"TERM": "xterm", **variables}
        with (
            subprocess.Popen(command, stdout=theirs, stderr=theirs, env=env),
            os.fdopen(ours, "rb", 0) as screen,
        ):
            os.close(theirs)
            shown = b""
            with suppress(OSError):  # which is how Linux ends a terminal's output
                while chunk := screen.read(2**16):
                    shown += chunk
        return shown.decode()

    assert COLOUR.search(on_terminal())
    plain = on_terminal(NO_COLOR="1")
    assert plain and not COLOUR.search(plain)
