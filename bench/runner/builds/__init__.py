"""The builds that are measured: their interpreters, fingerprints, snapshots of torch, and checkouts."""
