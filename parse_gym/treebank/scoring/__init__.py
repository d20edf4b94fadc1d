"""Scores, equal to those of the official Universal Dependencies scorer."""
