"""Ways to learn the filters of hops."""
