"""What the detector hears: samples, speech, and the robot's own voice."""
