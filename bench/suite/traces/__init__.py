"""Reads the calls of operators from a trace. A trace is data: no part of it is ever run."""
