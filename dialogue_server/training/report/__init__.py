"""Scoring the agent as it is served, for `empathos evaluate agent`."""
