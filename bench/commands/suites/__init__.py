"""The commands that write and list suites."""
