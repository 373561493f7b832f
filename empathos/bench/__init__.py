"""`empathos bench`: how soon the robot can speak, beside its peers and under load."""
