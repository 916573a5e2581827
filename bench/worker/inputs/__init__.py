"""From tensor specs to values that are the same on every run, backend, build and CPU."""
