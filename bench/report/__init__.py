"""What is said of results (views), and how it is drawn: as text, and as a site."""
