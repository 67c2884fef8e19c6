"""What a model is given. Training and the robot both call this."""
