"""The key-value store that Horovod's ranks meet at. Standard input is its listening socket."""

import socket
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

values: dict[str, bytes] = {}


class Store(BaseHTTPRequestHandler):
    def answer(self, status: HTTPStatus, body: bytes = b"") -> None:
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self) -> None:
        value = values.get(self.path)
        self.answer(HTTPStatus.NOT_FOUND if value is None else HTTPStatus.OK, value or b"")

    def do_PUT(self) -> None:
        values[self.path] = self.rfile.read(int(self.headers["Content-Length"]))
        self.answer(HTTPStatus.OK)

    def do_DELETE(self) -> None:
        """A rank is done with the store, which ends with its attempt."""
        self.answer(HTTPStatus.OK)


server = ThreadingHTTPServer(("", 0), Store, bind_and_activate=False)
server.socket = socket.socket(fileno=0)
server.serve_forever()
