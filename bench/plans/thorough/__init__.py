"""`--thorough`: looks for the input that breaks a kernel. Its worker's part is `bench.worker.variations`."""
