"""The job that a lab gives the robot: who it is, what it knows, and what it can do."""
