absence_seconds: 600  # for a person whom the robot never sees, and who waits in silence
