"""Other detectors, each under its best wait policy."""
