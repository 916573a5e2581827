"""Draws the views as text: for a terminal, as Markdown and as JSON."""
