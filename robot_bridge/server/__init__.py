"""The stream to the server, and what waits to go up it."""
