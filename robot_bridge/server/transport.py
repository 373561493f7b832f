"""HTTP to the server, and TLS with a pinned certificate, which even a robot's Python can do."""

import json
import socket
import ssl
import sys

import websocket

if sys.version_info[0] >= 3:
    from http.client import HTTPConnection, HTTPException, HTTPSConnection
    from urllib.parse import urlsplit
else:
    from httplib import HTTPConnection, HTTPException, HTTPSConnection
    from urlparse import urlsplit

MYPY = False
if MYPY:
    from typing import Any

TIMEOUT_SECONDS = 5
FAILURES = (EnvironmentError, ValueError, HTTPException, websocket.WebSocketException)


class StatusError(EnvironmentError):
    def __init__(self, code, retry_after):
        # type: (int, str) -> None
        EnvironmentError.__init__(self, "HTTP status %d" % code)
        self.code = code
        self.retry_after = min(int(retry_after), 60) if retry_after.isdigit() else 0


class WrongCertificateError(EnvironmentError):
    pass


def http_url(server):
    # type: (str) -> str
    server = server.rstrip("/")
    return "http" + server[2:] if server.startswith("ws") else server


def pinned_socket(url, certificate):
    # type: (str, bytes | None) -> Any
    """None without a `certificate`. Names and dates go unread: a robot's clock may be wrong."""
    if not certificate:
        return None
    parts = urlsplit(url)
    plain = socket.create_connection((parts.hostname, parts.port or 443), TIMEOUT_SECONDS)
    plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if sys.version_info[0] >= 3:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        secure = context.wrap_socket(plain, server_hostname=parts.hostname)
    else:  # 2.7.6 has no SSLContext, and this takes the newest TLS that both sides have
        secure = ssl.wrap_socket(plain, ssl_version=ssl.PROTOCOL_SSLv23)
    if secure.getpeercert(True) != certificate:
        secure.close()
        raise WrongCertificateError("its certificate is not the one given as --certificate")
    return secure


def fetch(url, key, body=None, method=None, certificate=None):
    # type: (str, str | None, bytes | None, str | None, bytes | None) -> Any
    """By no proxy, since a campus's cannot reach a server in the lab."""
    parts = urlsplit(str(url))
    if parts.scheme not in ("http", "https"):
        raise ValueError("that is no http:// or https:// address")
    kind = HTTPSConnection if parts.scheme == "https" else HTTPConnection
    connection = kind(parts.netloc, timeout=TIMEOUT_SECONDS)
    connection.sock = pinned_socket(url, certificate)
    headers = {"Content-Type": "application/json"}
    if key:
        headers["Authorization"] = "Bearer " + key
    try:
        path = parts.path + ("?" + parts.query if parts.query else "")
        connection.request(method or ("POST" if body else "GET"), path, body, headers)
        answer = connection.getresponse()
        content = answer.read()
    finally:
        connection.close()
    if answer.status >= 300:
        raise StatusError(answer.status, answer.getheader("Retry-After", ""))
    return json.loads(content.decode("utf-8")) if content else None
