"""`bench.time` and the pytest plugin, which check and time calls in their caller's process."""
