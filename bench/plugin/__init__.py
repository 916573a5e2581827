"""The pytest plugin, on top of pytest-benchmark. `pytest_opbench` is its entry point."""
