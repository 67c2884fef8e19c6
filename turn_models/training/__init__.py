"""Fitting, calibration and the run folder."""
