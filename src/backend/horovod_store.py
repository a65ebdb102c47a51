"""The key-value store that Horovod's ranks meet at. Standard input is its listening socket.

A Horovod that is built on Gloo speaks HTTP to it. One that is built on MPICH speaks version 1 of
the Process Management Interface, as it would to mpiexec.
"""

import os
import socket
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SIZE = int(os.environ["HOROVOD_SIZE"])
PMI_ANSWERS = {
    "init": "response_to_init pmi_version=1 pmi_subversion=1 rc=0",
    "get_maxes": "maxes kvsname_max=256 keylen_max=64 vallen_max=1024",
    "get_appnum": "appnum appnum=0",
    "get_my_kvsname": "my_kvsname kvsname=tunectl",
    "get_universe_size": f"universe_size size={SIZE}",
    "put": "put_result rc=0 msg=success",
    "barrier_in": "barrier_out",
    "finalize": "finalize_ack",
}

http_values: dict[str, bytes] = {}
pmi_values = {"PMI_process_mapping": os.environ["TUNE_PMI_MAPPING"]}
barrier = threading.Barrier(SIZE)


def answer_pmi(request: dict[str, str]) -> list[str]:
    """No answer, which an abort gets, ends the connection."""
    command = request["cmd"]
    if command == "initack":
        return ["initack", f"set size={SIZE}", f"set rank={request['pmiid']}", "set debug=0"]
    if command == "get":
        value = pmi_values.get(request["key"])
        outcome = "rc=-1 msg=not_found" if value is None else f"rc=0 msg=success value={value}"
        return [f"get_result {outcome}"]
    if command == "put":
        pmi_values[request["key"]] = request["value"]
    elif command == "barrier_in":
        barrier.wait()
    return [PMI_ANSWERS[command]] if command in PMI_ANSWERS else []


class Store(BaseHTTPRequestHandler):
    def handle(self) -> None:
        if self.request.recv(1, socket.MSG_PEEK) != b"c":
            return super().handle()
        for line in self.rfile:
            fields = (word.partition("=") for word in line.decode().split())
            answers = answer_pmi({name: value for name, _, value in fields})
            if not answers:
                break
            self.wfile.write("".join(f"cmd={answer}\n" for answer in answers).encode())

    def answer(self, status: HTTPStatus, body: bytes = b"") -> None:
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self) -> None:
        value = http_values.get(self.path)
        self.answer(HTTPStatus.NOT_FOUND if value is None else HTTPStatus.OK, value or b"")

    def do_PUT(self) -> None:
        http_values[self.path] = self.rfile.read(int(self.headers["Content-Length"]))
        self.answer(HTTPStatus.OK)

    def do_DELETE(self) -> None:
        """A rank is done with the store, which ends with its attempt."""
        self.answer(HTTPStatus.OK)


server = ThreadingHTTPServer(("", 0), Store, bind_and_activate=False)
server.socket = socket.socket(fileno=0)
server.serve_forever()
