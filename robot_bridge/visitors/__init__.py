"""Who is there, and so which conversation their words belong in."""
