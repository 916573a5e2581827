"""The commands that check and time cases in one build."""
