"""Draws the views and the history as a static site, which needs no server and no network."""
