"""What the proxy can do to a request, besides holding it."""
import json
from collections.abc import Callable, Iterable, Iterator
from itertools import chain

from .api import Json
from .proxy import Exchange, Fault, Forward, Reply


def status(code: int, reason: str) -> Json:
    return {"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": code, "reason": reason,
            "message": f"{reason}, says the proxy"}


def answer(code: int, body: Json | str, headers: dict[str, str] | None = None) -> Fault:
    """The API server never sees the request."""
    media, text = ("text/html", body) if isinstance(body, str) else ("application/json", json.dumps(body) + "\n")
    return lambda _exchange, _forward: Reply(code, {"Content-Type": media, **(headers or {})}, [text.encode()])


def refuse(code: int, reason: str, retry_after: int | None = None) -> Fault:
    return answer(code, status(code, reason), {"Retry-After": str(retry_after)} if retry_after else None)


def hang_up(_exchange: Exchange, _forward: Forward) -> Reply:
    raise ConnectionAbortedError


def lose_reply(_: Exchange, forward: Forward) -> Reply:
    forward()
    raise ConnectionAbortedError


def with_query(**parameters: str) -> Fault:
    def fault(exchange: Exchange, forward: Forward) -> Reply:
        exchange.query.update(parameters)
        return forward()

    return fault


def each_line(change: Callable[[bytes], Iterable[bytes]]) -> Fault:
    """Sends the chunks that `change` makes of each line of the reply. A list is one line, and so is a watch event."""
    def fault(_: Exchange, forward: Forward) -> Reply:
        reply = forward()
        return Reply(reply.status, reply.headers, chain.from_iterable(map(change, reply.chunks)))

    return fault


def rewrite(edit: Callable[[Json], None]) -> Fault:
    def change(line: bytes) -> Iterator[bytes]:
        document = json.loads(line)
        edit(document)
        yield json.dumps(document).encode() + b"\n"

    return each_line(change)


def split(size: int) -> Fault:
    """Each piece is an HTTP chunk and a TLS record of its own."""
    return each_line(lambda line: (line[start:start + size] for start in range(0, len(line), size)))


def cut_inside(text: str) -> Fault:
    """Closes the connection halfway through the first line that holds the text."""
    def change(line: bytes) -> Iterator[bytes]:
        if text.encode() in line:
            yield line[:len(line) // 2]
            raise ConnectionAbortedError
        yield line

    return each_line(change)
