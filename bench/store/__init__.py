"""Runs on disk, one folder each. docs/store.md gives the format."""
