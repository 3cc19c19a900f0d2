"""From batches to statistics to the arrays of a Model."""
