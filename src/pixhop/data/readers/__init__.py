"""One reader a layout. Each gives `Contents`, and decodes no picture file."""
