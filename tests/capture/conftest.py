import shutil
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def nets(tmp_path, monkeypatch):
    """The tests run in a folder that has the models."""
    shutil.copy(Path(__file__).with_name("nets.py"), tmp_path)
    monkeypatch.chdir(tmp_path)
