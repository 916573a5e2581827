"""What one visit to a case does: the gate, timed turns in sweeps, a profile, or a count."""
