"""One module for each format that `bench export` writes."""
