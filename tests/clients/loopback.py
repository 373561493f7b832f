"""Imported first by each Python client, which may then reach no other host."""

import os
import socket
import sys


def _check(event, arguments):
    host = None
    if event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and arguments[0].family != socket.AF_UNIX:
        host = arguments[1][0]
    if host not in (None, "127.0.0.1"):
        print(f"The client tried to reach {host}.", file=sys.stderr, flush=True)
        os._exit(1)  # a library would catch an exception


sys.addaudithook(_check)
