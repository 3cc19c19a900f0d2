"""Clustering of pictures and tables."""
