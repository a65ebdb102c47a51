"""How the loggers find and trust a user's own server. The servers here are stand-ins."""

import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from harness import counter
from s3 import make_certificate


@pytest.fixture(autouse=True)
def without_the_users_accounts(lab):
    own = ("MLFLOW_T", "WANDB_", "NETRC", "REQUESTS_CA", "CURL_CA")
    lab.env = {key: value for key, value in lab.env.items() if not key.startswith(own)}
    lab.env.update(HOME=str(lab.path), no_proxy="127.0.0.1")


class OldMlflow(BaseHTTPRequestHandler):
    """Refuses a colon in a key, as MLflow does on Windows and in older versions."""

    def do_GET(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        keys = [
            item["key"] for kind in ("metrics", "params", "tags") for item in body.get(kind, [])
        ]
        run = {"info": {"run_id": "r", "status": "RUNNING"}}
        status, answer = 200, {"experiment": {"experiment_id": "1"}, "run": run}
        if any(":" in key for key in keys):
            status, answer = 400, {"error_code": "INVALID_PARAMETER_VALUE", "message": "bad name"}
        else:
            self.server.keys.update(keys)
        text = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text)

    do_POST = do_GET


@pytest.fixture
def server(lab):
    make_certificate(lab.path / "ca.pem", lab.path / "key.pem")
    (lab.path / "both.pem").write_text(lab.marked("ca.pem") + lab.marked("key.pem"))
    with ThreadingHTTPServer(("127.0.0.1", 0), OldMlflow) as server:
        server.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        server.tls.load_cert_chain(lab.path / "both.pem")
        server.socket = server.tls.wrap_socket(server.socket, server_side=True)
        server.keys = set()
        lab.env["MLFLOW_TRACKING_URI"] = f"https://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    "variables",
    [
        {"MLFLOW_TRACKING_SERVER_CERT_PATH": "ca.pem"},
        {"REQUESTS_CA_BUNDLE": "ca.pem", "MLFLOW_TRACKING_CLIENT_CERT_PATH": "both.pem"},
        {"MLFLOW_TRACKING_INSECURE_TLS": "True"},
    ],
)
def test_mlflow_trusts_a_private_authority_and_drops_refused_colons(lab, server, variables):
    if "MLFLOW_TRACKING_CLIENT_CERT_PATH" in variables:
        server.tls.load_verify_locations(lab.path / "ca.pem")
        server.tls.verify_mode = ssl.CERT_REQUIRED
    lab.env.update(variables)
    done = lab.run(
        trainable=lab.script('tunectl.report({"val:loss": 1})'),
        config={"a:b": 1},
        loggers=[{"type": "mlflow", "tags": {"c:d": "e"}}],
    )
    assert {"val_loss", "a_b", "c_d"} <= server.keys and "logger" not in done.stderr


def test_mlflow_trusts_no_unknown_authority(lab, server):
    done = lab.run(**counter(steps=1), loggers=[{"type": "mlflow", "wait_s": 1}])
    assert "certificate" in done.stderr and not server.keys
    lab.env["MLFLOW_TRACKING_SERVER_CERT_PATH"] = "absent.pem"
    assert "absent.pem" in lab.tunectl("check", "exp.json", expect=2).stderr


@pytest.mark.parametrize("named_by", [None, "variable", "login"])
def test_trials_get_the_server_and_the_key_of_wandb_login(lab, named_by):
    url = "http://127.0.0.1:8080"
    (lab.path / ".netrc").write_text(
        "# machine api.wandb.ai password old\n"
        "machine api.wandb.ai\n  login user\n  password public\n"
        'machine 127.0.0.1:8080 login user password "private"\r\n'
        "default login me password other\n"
    )
    if named_by == "variable":
        lab.env["WANDB_BASE_URL"] = url
    if named_by == "login":
        (lab.path / ".config/wandb").mkdir(parents=True)
        (lab.path / ".config/wandb/settings").write_text(f"[default]\nbase_url = {url}\n")
    # The trial imports no client, so nothing is sent anywhere.
    script = 'tunectl.report({n: os.environ.get("WANDB_" + n) for n in ["API_KEY", "BASE_URL"]})'
    head = lab.start(
        *lab.cluster(),
        trainable=lab.script(script),
        loggers=[{"type": "wandb", "project": "p", "from_trials": True}],
    )
    lab.env.pop("WANDB_BASE_URL", None)
    lab.worker("other")
    head.wait()
    (seen,) = lab.results()
    expected = ("private", url) if named_by else ("public", None)
    assert (seen["API_KEY"], seen.get("BASE_URL")) == expected
