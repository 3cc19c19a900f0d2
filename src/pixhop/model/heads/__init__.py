"""The kinds of head, one a module."""
