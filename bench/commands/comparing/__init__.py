"""The commands that compare two builds."""
