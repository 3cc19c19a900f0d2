"""Dimension reduction, and what it does to learners."""
