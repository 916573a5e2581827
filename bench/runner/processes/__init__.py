"""Workers and the processes that hold their cases: how they start, talk, crash and end."""
