"""FastAPI routes: thin translations onto the turn engine."""

# What the server prints before its address, once it can answer.
READY = "Empathos is ready at "
