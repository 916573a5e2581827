"""A module for each command: its function with its options, and its printing. `app.py` lists them."""
