"""The turn engine: events in, events out. It knows no sockets and is handed its clock."""
