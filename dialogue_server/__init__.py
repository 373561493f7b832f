"""The dialogue server: from what a person said to what the robot says and does."""
