"""Scoring runs, exported files and peers, and the report."""
