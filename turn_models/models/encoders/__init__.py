"""The pretrained speech encoders, which turn the last seconds of the user's audio into a short vector."""
