"""Compares one call's results with their reference, and says what is wrong with them."""
