"""Writes suites, from a captured model or the words of `bench time`, and their schema."""
