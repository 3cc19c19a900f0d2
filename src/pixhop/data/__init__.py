"""From files to pictures and labels."""
