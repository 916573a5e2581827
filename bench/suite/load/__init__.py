"""Turns a suite file into cases."""
