"""A way to a loopback port whose connections can be cut."""
import select
import socket
import threading
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer

from .processes import LOOPBACK


class _Handler(BaseRequestHandler):
    server: "Relay"

    def handle(self) -> None:
        self.server.carry(self.request)


class Relay(ThreadingTCPServer):
    """Passes bytes on as they are, so TLS runs from end to end."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, target_port: int) -> None:
        super().__init__((LOOPBACK, 0), _Handler)
        self.port = self.server_address[1]
        self._target_port = target_port
        self._clients: set[socket.socket] = set()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def cut(self) -> None:
        """Ends every open connection. New ones are accepted at once."""
        for client in self._clients.copy():
            with suppress(OSError):  # It has just ended by itself.
                client.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self.shutdown()
        self.server_close()

    def carry(self, client: socket.socket) -> None:
        self._clients.add(client)
        with suppress(OSError), socket.create_connection((LOOPBACK, self._target_port)) as target:
            other = {client: target, target: client}
            for end in other:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            while data := (source := select.select(list(other), [], [])[0][0]).recv(1 << 16):
                other[source].sendall(data)
        self._clients.remove(client)
