"""Stored runs as series over time, and the events in them. docs/method/history.md gives the method."""
