"""Sound on its way from the robot: resampling, and the echo gate."""
