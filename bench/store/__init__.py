"""Runs on disk, one folder each. docs/reference/store.md gives the format."""
