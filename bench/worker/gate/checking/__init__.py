"""What the gate asks of a kernel, and in which order. `checks.py` is the one sequence."""
