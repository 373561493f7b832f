"""Learning from a study: `empathos train agent --from-study NAME`."""
