"""Finds the shifts in one time series. Values are logarithms, oldest first, and a rise is a regression."""
