"""Scripts that the robot runs with a person: questionnaires, guided talk and exercises."""
