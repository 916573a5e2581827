"""One module a foreign format, and the pytest plugin."""
