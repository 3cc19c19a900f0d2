"""Labelling many pictures by naming a few."""
