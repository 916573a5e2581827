"""Which values are shown, and what is left of a message. Every value here is made up."""

import json
import random
import string
from urllib.parse import quote

import pytest

from bench import environment
from bench.environment import hide, is_harmless

TOKEN = "hf_Zq81LmNw47XcVb20RtYu"


@pytest.fixture(autouse=True)
def nothing_remembered(monkeypatch):
    monkeypatch.setattr(environment, "_remembered", set())


def test_numbers_flags_and_known_settings_are_shown():
    settings = "BLOCK=1048576 RATE=1e-3 GPUS=0,1 FAST=True EMPTY= MAX_TOKENS=4096 USE_AUTH=1 "
    settings += "ONEDNN_MAX_CPU_ISA=AVX2 "
    settings += "LD_PRELOAD=/lib/libjemalloc.so MALLOC_CONF=dirty_decay_ms:-1 PYTHONPATH=build/lib"
    for setting in settings.split():
        assert is_harmless(*setting.split("=")), setting


def test_no_other_value_is():
    settings = "GH_PAT=ghp_x1 SIDE=head TORCH_HUB_LOGIN=abc TORCHINDUCTOR_REDIS_URL=redis://:pw@host "
    settings += "DB_PASSWORD=482913 CARD=4000123456789010 OMP_LICENCE=a81f DATA=/data MALLOC_CONF=a://u:p@h"
    for setting in settings.split():
        assert not is_harmless(*setting.split("=")), setting


@pytest.mark.parametrize(
    ("name", "value", "message", "left"),
    [
        ("A", TOKEN, f"bad '{TOKEN}'.", "bad '$A'."),
        ("A", TOKEN, f"bad {TOKEN[:9]}... and ...{TOKEN[-8:]}", "bad $A... and ...$A"),
        ("A", f"Bearer {TOKEN}", f"got {TOKEN}!", "got$A!"),
        ("A", "hunter2", "as hunte... or hunting...", "as $A... or hunting..."),
        ("A", "hunter2", "as hunter2, not hunter23", "as $A, not hunter23"),
        ("A", "correct horse battery", "as correct horse batt...", "as $A..."),
        ("A", "swordfish", "{'A': 'swordfish'} A=swordfish", "{'A': '$A'} A=$A"),
        ("PGPASSWORD", "swordfish", "no swordfish here", "no $PGPASSWORD here"),
        ("MY_PIN", "4821", "4821 is not 48210", "$MY_PIN is not 48210"),
        ("A", "postgres://me:p%40ss@db/x", "denied: p@ss", "denied: $A"),
        ("A", "host=db password=s3cr", "denied: s3cr", "denied: $A"),
        ("A", "/x9Kd/Qm2+Lp0aZ", "key /x9Kd/Qm2+Lp0aZ", "key $A"),
        (
            "A",
            "",
            "GET https://me:pw@host/a@b or https:/u:p@host",
            "GET https://***@host/a@b or https:/***@host",
        ),
    ],
)
def test_a_value_gives_way_to_its_name(monkeypatch, name, value, message, left):
    monkeypatch.delenv("PYTEST_CURRENT_TEST")  # which quotes these parameters
    monkeypatch.setenv(name, value)
    assert hide(message) == left == hide(left)


def test_words_numbers_and_paths_stay(monkeypatch, tmp_path):
    (folder := tmp_path / "envs" / "py311-cpu" / "include").mkdir(parents=True)
    variables = {"USER": "runner", "SIDE": "head", "JOB": "benchmark", "DTYPE": "bfloat16", "N": "4096"}
    variables |= {"TITLE": "Fix the contiguous tensor case", "CONDA_DEFAULT_ENV": "py311-cpu", "V": "2.13.0"}
    variables |= {"TIMEOUT": "86400000000"}
    variables |= {"CFLAGS": f"-O2 -I{folder}", "DATA": f"{tmp_path}/gone/w.pt", "KEY_FILE": str(folder)}
    environment.remember(variables)
    message = (
        "the runner's benchmark expected a contiguous head of 4096 or 100000000 in bfloat16 on 2.13.0, as in "
        f"{folder}/a.h:3; no file '{tmp_path}/gone/w.pt'; ask me@example.invalid or https://example.invalid/a"
    )
    assert hide(message) == message


def test_no_recognisable_part_of_a_random_value_is_left_however_it_is_cut_or_quoted():
    draw = random.Random(0)
    alphabets = "0123456789abcdef", string.ascii_letters + string.digits + "+/", string.printable + "é"
    for _ in range(300):
        value = "".join(draw.choices(draw.choice(alphabets), k=draw.randint(20, 80))).strip()
        environment._remembered = {("A", value)}
        printed = draw.choice([str, repr, json.dumps, lambda text: quote(text, safe="")])(value)
        start = draw.randrange(len(printed) - environment.PHRASE - 1)
        part = printed[start : draw.randint(start + environment.PHRASE + 2, len(printed))]
        assert len(hide(f"«{part}»").replace("$A", "")) <= 4, (value, part)
