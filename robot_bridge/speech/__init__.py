"""What the robot is to say, in order."""
