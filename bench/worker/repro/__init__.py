"""Writes a case out as a script that needs only torch."""
