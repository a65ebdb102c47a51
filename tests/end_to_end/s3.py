"""A real MinIO, behind a proxy that injects faults."""

import http.client
import http.server
import json
import socket
import subprocess
import threading
from urllib.parse import unquote

from services import tool

PORT = 19000
KEY, SECRET = "testkey", "never-to-be-written"


def make_certificate(certificate, key):
    """A self-signed one for 127.0.0.1."""
    request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test"]
    request += ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run(request, check=True, capture_output=True)


class Relay(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def relay(self):
        store = self.server.store
        path = unquote(self.path)
        size = int(self.headers.get("Content-Length", 0))
        fault = store.fault(self.command, path)
        if fault == "cut":
            self.cut(size)
        elif fault == "stall":
            self.rfile.read()  # Until the client gives up.
            self.close_connection = True
        elif fault:
            self.rfile.read(size)
            self.answer(fault, [], b"<Error><Code>Injected</Code><Message>no</Message></Error>")
        else:
            upstream = self.upstream()
            body = self.rfile.read(size)
            upstream.send(body)
            response = upstream.getresponse()
            store.served.append((self.command, path))
            if self.command == "PUT" and path.endswith("/uploads.json"):
                store.manifests[path] = json.loads(body)
            self.answer(response.status, response.getheaders(), response.read())
            upstream.close()

    do_GET = do_PUT = do_POST = do_DELETE = relay

    def upstream(self):
        connection = http.client.HTTPConnection("127.0.0.1", PORT)
        connection.putrequest(self.command, self.path, skip_host=True, skip_accept_encoding=True)
        for name, value in self.headers.items():
            connection.putheader(name, value)
        connection.endheaders()
        return connection

    def cut(self, size):
        upstream = self.upstream()
        upstream.send(self.rfile.read(size // 2))
        upstream.close()
        self.connection.shutdown(socket.SHUT_RDWR)
        self.close_connection = True

    def answer(self, status, headers, body):
        self.send_response_only(status)
        for name, value in headers:
            if name.lower() not in ("content-length", "transfer-encoding", "connection"):
                self.send_header(name, value)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


class S3:
    """Has the bucket "experiments", and points the lab at it. With `tls` there is no proxy."""

    def __init__(self, lab, tls=False):
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{PORT}"
        self.certificate = lab.path / ".minio" / "certs" / "public.crt"
        if tls:
            self.certificate.parent.mkdir(parents=True)
            make_certificate(self.certificate, self.certificate.with_name("private.key"))
        self.bucket = lab.path / "minio" / "experiments"
        self.served = []  # The method and the path of each request that MinIO has answered.
        self.manifests = {}  # What each snapshot has named.
        # Given a method and a path, returns nothing, a status, "cut" or "stall".
        self.fault = lambda method, path: None
        settings = [f"MINIO_ROOT_USER={KEY}", f"MINIO_ROOT_PASSWORD={SECRET}", f"HOME={lab.path}"]
        settings += ["MINIO_UPDATE=off", "MINIO_BROWSER=off", "MINIO_SITE_REGION=eu-west-3"]
        minio = [tool("minio", "minio"), "server", "--address", f"127.0.0.1:{PORT}", "minio"]
        lab.spawn("env", *settings, *minio).until(lambda: self.put(""))
        self.proxy = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Relay)
        self.proxy.store = self
        threading.Thread(target=self.proxy.serve_forever, daemon=True).start()
        lab.env = {key: value for key, value in lab.env.items() if not key.startswith("AWS_")}
        lab.env.update(
            HOME=str(lab.path / "home"),
            AWS_ENDPOINT_URL=self.url if tls else f"http://127.0.0.1:{self.proxy.server_port}",
            AWS_REGION="eu-west-3",
            AWS_ACCESS_KEY_ID=KEY,
            AWS_SECRET_ACCESS_KEY=SECRET,
        )

    def put(self, key):
        login = ["--aws-sigv4", "aws:amz:eu-west-3:s3", "-u", f"{KEY}:{SECRET}"]
        options = ["-skf", "-X", "PUT", "-d", "", "-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD"]
        url = f"{self.url}/experiments/{key}"
        return subprocess.run(["curl", *login, *options, url]).returncode == 0

    def list_keys(self):
        """Read from MinIO's disk, so call it when nothing is being deleted."""
        found = self.bucket.rglob("xl.meta")
        return sorted(str(path.parent.relative_to(self.bucket)) for path in found)

    def snapshot_names(self, part):
        return any(part in name for names in list(self.manifests.values()) for name in names)
