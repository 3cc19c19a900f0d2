"""Ways to decide from features."""
