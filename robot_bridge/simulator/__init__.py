"""A simulated Pepper, served over real libqi by a process of its own. Python 3 only."""
