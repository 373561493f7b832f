"""Whatever writes the robot's replies, and the filter that stands after any of them."""
