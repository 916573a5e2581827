import pytest

from bench.errors import BenchError
from bench.suite.load.loader import load_cases


@pytest.fixture
def load(tmp_path):
    """The cases of a suite with this text, saved as s.yaml."""

    def load(text, select=None, axes=None):
        path = tmp_path / "s.yaml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_cases([path], select, axes)

    return load


@pytest.fixture
def refusal(load, tmp_path):
    """The message that refuses a suite, without the folder."""

    def refusal(text, select=None):
        with pytest.raises(BenchError) as caught:
            load(text, select)
        return str(caught.value).replace(f"{tmp_path}/", "")

    return refusal
