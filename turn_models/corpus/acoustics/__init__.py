"""What the recordings tell: speech, crosstalk, and whether the annotation fits."""
