"""What `detect` reads and shows."""
