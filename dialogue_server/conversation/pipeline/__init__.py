"""One turn in three stages: analyse, plan, respond. `reply` runs them and stores the result."""
