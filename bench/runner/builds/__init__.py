"""The builds of torch that are measured: their interpreters, fingerprints and snapshots."""
