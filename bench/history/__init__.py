"""Stored runs as series over time, and the events in them. docs/history.md gives the method."""
