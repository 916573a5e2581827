"""The right answers: computed once, shared, in slices if they are large, and chosen among several."""
