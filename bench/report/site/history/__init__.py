"""What the site shows of a history: the overview, the trends, and the data that its scripts draw."""
