"""How each kind of stage is exported, one a module."""
