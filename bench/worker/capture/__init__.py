"""From one forward pass of a model to the benchmarks of its ops."""
