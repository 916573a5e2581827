"""Reads the files of other projects that a suite can name: lists of shapes, data and problems."""
