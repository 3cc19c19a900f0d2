"""Ways to make features, and to choose among them."""
