"""The `empathos` command."""
