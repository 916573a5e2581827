"""The worker's part of `--thorough`: it varies a case's tensors, and hands each variation to the gate."""
