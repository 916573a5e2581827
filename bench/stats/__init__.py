"""Pure functions from samples to estimates."""
