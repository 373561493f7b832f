"""Playing scenarios to a simulated robot."""
