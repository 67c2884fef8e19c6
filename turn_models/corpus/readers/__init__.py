"""One reader per annotation format. `formats.py` holds the table that picks one for a file."""
