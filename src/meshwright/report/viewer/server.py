"""viser's server, for this machine and its own page only."""

import io
import socket
from contextlib import redirect_stdout
from typing import Any

import viser

HOST = "127.0.0.1"


class LocalServer(viser.ViserServer):
    def __init__(self, port: int, label: str) -> None:
        with redirect_stdout(io.StringIO()):  # It prints a banner.
            super().__init__(HOST, port if _is_free(port) else 0, label, verbose=False)
        self._websock_server.on_client_connect(self._refuse_other_pages)

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self.get_port()}"

    async def _refuse_other_pages(self, client: Any) -> None:
        """Browsers let any site open a socket to loopback, and say which site it was.

        This runs before anything is sent. viser has no public way to see the request.
        """
        connection = self._websock_server._live_connections[client.client_id]
        headers = connection.request.headers if connection.request else {}
        host = headers.get("Host", "")  # Its port differs behind an SSH tunnel.
        local = host.rpartition(":")[0] in (HOST, "localhost", "[::1]")
        if not local or headers.get("Origin") != f"http://{host}":
            await connection.close(1008, "only the viewer's own page may connect")

    def request_share_url(self, verbose: bool = True) -> None:
        """viser would open a public tunnel."""

    def stop(self) -> None:
        with redirect_stdout(io.StringIO()):
            super().stop()


def as_text(name: str) -> str:
    """File names may hold bytes that are no Unicode, which cannot be sent."""
    return name.encode(errors="backslashreplace").decode()


def _is_free(port: int) -> bool:
    try:
        socket.create_server((HOST, port)).close()
    except OSError:
        return False
    return True
