import json

import pytest

from bench.commands.stored.importing import import_results
from bench.store.reader import open_store


@pytest.fixture
def results(tmp_path):
    return tmp_path / "results"


@pytest.fixture
def imported(tmp_path, results):
    """Imports this text, or this value as JSON, and gives every run of the store in order."""

    def load(content, **options):
        path = tmp_path / "given.txt"
        path.write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
        import_results(path, results=results, **options)
        return [stored.read() for stored in open_store(results).runs]

    return load
