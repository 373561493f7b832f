"""What a person can tell the robot to do by voice, whatever writes its replies."""
