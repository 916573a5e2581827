"""Decides whether an output is right: a float64 reference, and a bound for each element."""
