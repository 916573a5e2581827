import sys
from types import SimpleNamespace

import pytest

from bench.commands.app import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """In this process, which saves a second for each call."""
    monkeypatch.chdir(tmp_path)

    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["bench", *arguments])
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(status=stop.value.code, out=out, err=err)

    return command
