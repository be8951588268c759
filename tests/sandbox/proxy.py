"""Stands between Bellows and the API server, records what passes, and injects faults. proxy_faults has those."""
import socket
import ssl
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.client import HTTPException, HTTPSConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode

from .control_plane import ControlPlane
from .processes import LOOPBACK
from .waiting import wait_for

FRAMING_HEADERS = {"connection", "content-length", "transfer-encoding"}


@dataclass
class Exchange:
    """A request, and what has become of it so far."""

    method: str
    path: str
    query: dict[str, str]
    headers: dict[str, str]
    body: bytes
    arrived: float = field(default_factory=time.monotonic)
    status: int = 0  # The API server's, whatever Bellows was told. It stays 0 if the request is not passed on.
    answer: list[bytes] = field(default_factory=list)  # The lines that the API server has sent.

    @property
    def verb(self) -> str:
        return "WATCH" if "watch" in self.query else self.method


@dataclass
class Reply:
    status: int
    headers: dict[str, str]
    chunks: Iterable[bytes]  # From the API server, each is a line. Raising ConnectionError cuts the connection.


Match = Callable[[Exchange], bool]
Forward = Callable[[], Reply]
Fault = Callable[[Exchange, Forward], Reply]


def request(verb: str, path_end: str = "") -> Match:
    return lambda exchange: exchange.verb == verb and exchange.path.endswith(path_end)


def anything(_: Exchange) -> bool:
    return True


@dataclass(eq=False)
class _Rule:
    match: Match
    fault: Fault
    times: int | None
    hits: list[Exchange] = field(default_factory=list)
    lifted: threading.Event = field(default_factory=threading.Event)


def _shut(connection: socket.socket) -> None:
    """Wakes a thread that reads from it. An SSLSocket's own method would pull the TLS state from under that thread."""
    with suppress(OSError):
        socket.socket.shutdown(connection, socket.SHUT_RDWR)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "Proxy"

    def handle(self) -> None:
        self._upstream = self.server.connect()
        try:
            super().handle()
        finally:
            self._upstream.close()

    def _serve(self) -> None:
        path, _, query = self.path.partition("?")
        exchange = Exchange(self.command, path, dict(parse_qsl(query)), dict(self.headers),
                            self.rfile.read(int(self.headers.get("Content-Length", 0))))
        reply = self.server.admit(exchange)(exchange, lambda: self._forward(exchange))
        self.send_response_only(reply.status)
        for name, value in {**reply.headers, "Transfer-Encoding": "chunked"}.items():
            self.send_header(name, value)
        self.end_headers()
        for chunk in filter(None, reply.chunks):
            self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
        self.wfile.write(b"0\r\n\r\n")

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _serve

    def _forward(self, exchange: Exchange) -> Reply:
        self._upstream.request(exchange.method, f"{exchange.path}?{urlencode(exchange.query)}", exchange.body or None,
                               exchange.headers)
        response = self._upstream.getresponse()
        headers = {name: value for name, value in response.getheaders() if name.lower() not in FRAMING_HEADERS}
        if exchange.verb == "WATCH":
            self.server.watches.append((exchange, self._upstream.sock))
            chunks: Iterable[bytes] = self._stream(exchange, response)
        else:
            chunks = exchange.answer = response.read().splitlines(keepends=True)
        exchange.status = response.status
        return Reply(response.status, headers, chunks)

    def _stream(self, exchange: Exchange, lines: Iterable[bytes]) -> Iterator[bytes]:
        try:
            with suppress(HTTPException, OSError):  # This is how `end_watches` shows.
                for line in lines:
                    exchange.answer.append(line)
                    yield line
        finally:
            self._upstream.close()

    def log_message(self, format: str, *args: object) -> None:
        pass


class Proxy(ThreadingHTTPServer):
    """It shows the API server's own certificate. Give each Bellows one, and its requests are told apart."""

    request_queue_size = 1024

    def __init__(self, plane: ControlPlane, loopback: str = LOOPBACK) -> None:
        self.address_family = socket.AF_INET6 if ":" in loopback else socket.AF_INET
        super().__init__((loopback, 0), _Handler)
        self.url = f"https://{f'[{loopback}]' if ':' in loopback else loopback}:{self.server_port}"
        self.watches: list[tuple[Exchange, socket.socket]] = []
        self._exchanges: list[Exchange] = []
        self._rules: list[_Rule] = []
        self._lock = threading.Lock()
        self._upstream_port = plane.port
        self._upstream_tls = ssl.create_default_context(cafile=plane.certificate)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(plane.certificate, plane.key)
        self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def inject(self, match: Match, fault: Fault, times: int | None = None) -> list[Exchange]:
        """Applies to requests still to come; of several rules, the earliest. Returns the growing list of its hits."""
        return self._add(_Rule(match, fault, times)).hits

    @contextmanager
    def holding(self, match: Match, replies: bool = False, then: Fault | None = None) -> Iterator[list[Exchange]]:
        """Keeps requests, or only their replies, until the block ends. A request goes on even if its sender died."""
        def hold(exchange: Exchange, forward: Forward) -> Reply:
            reply = forward() if replies else None
            rule.lifted.wait()
            return reply or (then(exchange, forward) if then else forward())

        rule = _Rule(match, hold, None)
        try:
            yield self._add(rule).hits
        finally:
            rule.lifted.set()

    def end_watches(self, match: Match = anything) -> None:
        """Bellows sees a clean end, as when a watch times out."""
        for exchange, upstream in list(self.watches):
            if match(exchange):
                _shut(upstream)

    def seen(self, match: Match = anything) -> list[Exchange]:
        """In the order of arrival."""
        with self._lock:
            return list(filter(match, self._exchanges))

    def wait_for(self, match: Match, count: int = 1) -> list[Exchange]:
        wait_for(f"{count} requests of a certain kind", lambda: len(self.seen(match)) >= count)
        return self.seen(match)

    def close(self) -> None:
        self.shutdown()
        self.server_close()
        self.end_watches()

    def connect(self) -> HTTPSConnection:
        return HTTPSConnection(LOOPBACK, self._upstream_port, context=self._upstream_tls)

    def admit(self, exchange: Exchange) -> Fault:
        with self._lock:
            self._exchanges.append(exchange)
            for rule in self._rules:
                if not rule.lifted.is_set() and len(rule.hits) != rule.times and rule.match(exchange):
                    rule.hits.append(exchange)
                    return rule.fault
        return lambda _, forward: forward()

    def handle_error(self, request: object, client_address: object) -> None:
        error = sys.exception()
        if error and not isinstance(error, OSError):  # Faults cut connections, and so does Bellows.
            raise error

    def _add(self, rule: _Rule) -> _Rule:
        with self._lock:
            self._rules.append(rule)
        return rule
