"""Starts workers, schedules cases and survives crashes. It knows nothing of tensors."""
