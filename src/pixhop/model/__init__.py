"""A fitted model as plain data: its stages, its file and its costs."""
