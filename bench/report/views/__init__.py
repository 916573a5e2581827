"""What is said of a run: each rank, ratio and sentence, decided once for every way of drawing it."""
