"""The kinds of stage, one a module."""
