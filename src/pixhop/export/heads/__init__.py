"""How each kind of head is exported, one a module."""
