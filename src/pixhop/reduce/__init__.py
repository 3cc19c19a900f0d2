"""Dimension reduction, clustering and labelling."""
