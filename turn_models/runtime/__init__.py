"""What runs on the robot. No TensorFlow, and no import from the rest of the package."""
