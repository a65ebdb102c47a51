"""The wheel and the archive that `tools/dev package` leaves in build/."""

import http.server
import json
import os
import re
import shutil
import ssl
import sys
import threading
import zipfile
from email import message_from_bytes

import pytest
from harness import BUILD, ROOT, examples_in
from outside import PLUGIN_SOURCE, build_project, run
from roots import DEBIAN, debian, enter, inside, install, need_root
from s3 import make_certificate
from services import TOOLS

WHEEL, ARCHIVE = "tunectl_hpo-*.whl", "tunectl-*-Linux.tar.gz"
# A head and a worker, over TLS. It runs in the folder of the shell example.
CLUSTER = """
tunectl cluster init --address 127.0.0.1:$((20000 + $$ % 10000)) --out ~/cluster.json
tunectl worker --cluster ~/cluster.json --cpus 2 >~/worker.log 2>&1 &
trap "kill $!; wait" EXIT
tunectl run experiment.json --cluster ~/cluster.json --cpus 0 --storage ~/remote
tunectl dashboard ~/remote/shell
"""


def built(pattern):
    (path,) = BUILD.glob(pattern)
    return path


def unpack(folder):
    folder.mkdir(parents=True)
    run("tar", "--extract", "--strip-components=1", "--file", built(ARCHIVE), cwd=folder)
    return folder


def command_from(kind, folder):
    """Installs the wheel or the archive, and returns its `tunectl`."""
    if kind == ARCHIVE:
        return unpack(folder) / "bin/tunectl"
    pip = [sys.executable, "-m", "pip", "install", "--no-index", "--no-deps"]
    run(*pip, "--target", folder, built(WHEEL))
    return folder / "bin/tunectl"


def run_experiment(tunectl, folder, env=None, **settings):
    """Returns its results."""
    (folder / "exp.json").write_text(json.dumps(settings))
    run(tunectl, "run", "exp.json", cwd=folder, env=env)
    return json.loads(run(tunectl, "results", folder / "results/exp", "--format", "json"))


@pytest.mark.parametrize("version", DEBIAN)
def test_a_user_tunes_in_a_clean_debian(version, tmp_path):
    install_wheel, unpack_archive = examples_in("install.md", "sh")[:2]
    with debian(version, tmp_path / "root") as root:
        home = root / "home/user"
        for pattern in (WHEEL, ARCHIVE):
            shutil.copy(built(pattern), home)
        shutil.copytree(ROOT / "examples/shell", home / "shell")
        output = inside(root, f"{unpack_archive}cd shell{CLUSTER}", as_user=True)
        assert output.count("best trial") == 2

        install(root, "python3-venv python3-cloudpickle")
        (home / "first.py").write_text(examples_in("install.md", "python")[0])
        (home / "readme.py").write_text(examples_in("../README.md", "python")[0])
        script = f"""
            rm -r tunectl remote cluster.json
            python3 -m venv --system-site-packages venv
            . venv/bin/activate
            export PIP_NO_INDEX=1
            {install_wheel}
            python first.py
            python readme.py
            cd shell{CLUSTER}
        """
        output = inside(root, script, as_user=True)
        assert "{'x': 3}" in output and "{'lr': " in output and "best trial" in output
        if version == 11:
            with pytest.raises(AssertionError, match="module first.* needs cloudpickle 2.0"):
                inside(root, "venv/bin/python -c 'import first'", as_user=True)


@pytest.fixture
def bare_root(tmp_path):
    """A system that has glibc 2.28, the archive in /opt, and nothing else."""
    need_root()
    root = tmp_path / "root"
    unpack(root / "opt")
    (sysroot,) = TOOLS.glob("toolchain/*/sysroot")
    for name in ("dev", "proc", "lib64", "tmp"):
        (root / name).mkdir()
    (root / "lib").symlink_to("lib64")
    (root / "tmp").chmod(0o1777)
    for file in (sysroot / "lib64").glob("*.so.?"):
        if re.match(r"ld-linux|lib(c|dl|m|pthread|resolv|rt|util)\.", file.name):
            shutil.copy(file, root / "lib64")
    settings = {"trainable": {"command": ["tunectl", "report", "loss=1"]}}
    (root / "tmp/exp.json").write_text(json.dumps({**settings, "metric": "loss", "mode": "min"}))
    return root


def test_glibc_2_28_is_all_that_the_archive_needs(bare_root):
    assert "2.28" in enter(bare_root, "/lib64/libc.so.6")
    assert "best trial" in enter(
        bare_root, "/opt/bin/tunectl", "run", "/tmp/exp.json", as_user=True
    )


class RefuseAll(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_error(403)


def test_https_finds_each_distributions_certificates(bare_root, tmp_path):
    certificate, key = tmp_path / "certificate", tmp_path / "key"
    make_certificate(certificate, key)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    server = http.server.HTTPServer(("127.0.0.1", 0), RefuseAll)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    variables = {"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "secret", "no_proxy": "*"}
    variables["AWS_ENDPOINT_URL"] = f"https://127.0.0.1:{server.server_port}"

    def fails_with(text):
        upload = 'upload={"to": "s3://bucket", "timeout_s": 2}'
        command = ["/opt/bin/tunectl", "run", "/tmp/exp.json", "--set", upload]
        with pytest.raises(AssertionError, match=text):
            enter(bare_root, *command, as_user=True, **variables)

    fails_with("certificate|trust")
    for place in (
        "etc/ssl/certs/ca-certificates.crt",  # Debian
        "etc/pki/tls/certs/ca-bundle.crt",  # Rocky
        "etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  # Fedora
        "etc/ssl/ca-bundle.pem",  # SUSE
    ):
        (bare_root / place).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(certificate, bare_root / place)
        fails_with("S3 answered 403")
        (bare_root / place).unlink()
    server.shutdown()


@pytest.mark.parametrize("kind", [WHEEL, ARCHIVE])
def test_a_trial_gets_the_users_environment_which_cannot_replace_our_libraries(kind, tmp_path):
    tunectl = command_from(kind, tmp_path / "some [where]")
    (tmp_path / "libstdc++.so.6").write_text("too old")
    # A shell would drop the name of an exported function, and Python would add LC_CTYPE.
    env = {"PATH": "/usr/bin:/bin", "LD_LIBRARY_PATH": str(tmp_path), "BASH_FUNC_f%%": "() { :; }"}
    copy = ["cp", "/proc/self/environ", str(tmp_path / "seen")]
    run_experiment(tunectl, tmp_path, env, trainable={"command": copy})
    seen = dict(pair.split("=", 1) for pair in (tmp_path / "seen").read_text().split("\0")[:-1])
    assert seen.pop("PATH").endswith(":" + env.pop("PATH"))
    assert env.items() <= seen.items()
    assert not [name for name in seen.keys() - env.keys() if re.match("LD_|LC_|.*SSL|CURL", name)]
    assert not [value for value in seen.values() if "some [where]" in value]


@pytest.mark.parametrize("kind", [WHEEL, ARCHIVE])
def test_a_plugin_runs_with_the_libstdcxx_that_it_names(kind, tmp_path):
    """It needs a symbol that only its own libstdc++ has, as a plugin from a newer compiler does."""
    own = tmp_path / "compiler"
    own.mkdir()
    (own / "new.cc").write_text("int OnlyInANewerLibrary() { return 7; }")
    shutil.copy(run("g++", "-print-file-name=libstdc++.so.6").strip(), own / "libold.so")
    patchelf = TOOLS / "toolchain/bin/patchelf"
    run(patchelf, "--set-soname", "libold.so", own / "libold.so")
    shared = ["gcc", "-shared", "-fPIC", "-Wl,-soname,libstdc++.so.6", "-Wl,-rpath,$ORIGIN"]
    run(*shared, "new.cc", "-Wl,--no-as-needed", "libold.so", "-o", "libstdc++.so.6", cwd=own)
    lines = f"set(CMAKE_PREFIX_PATH {unpack(tmp_path / 'archive')})\n"
    lines += "set(CMAKE_DISABLE_FIND_PACKAGE_absl ON)\n"  # As where only plugins are built.
    lines += examples_in("install.md", "cmake")[0] + "tune_add_plugin(square main.cc)"
    source = "int OnlyInANewerLibrary();" + PLUGIN_SOURCE.replace("* 3", "* OnlyInANewerLibrary()")
    plugin = build_project(tmp_path / "project", lines, source) / "libsquare.so"
    run(patchelf, "--set-rpath", own, plugin)
    tunectl = command_from(kind, tmp_path / "installed")
    assert run_experiment(tunectl, tmp_path, trainable={"plugin": str(plugin)})[0]["value"] == 21


def test_a_program_that_links_the_tuner_builds_against_the_archive(tmp_path):
    lines = f"set(CMAKE_PREFIX_PATH {unpack(tmp_path / 'archive')})\n"
    lines += examples_in("install.md", "cmake")[0]
    lines += "add_executable(main main.cc)\ntarget_link_libraries(main PRIVATE tune::tune)"
    source = (ROOT / "examples" / "linked" / "main.cc").read_text()
    main = build_project(tmp_path / "project", lines, source) / "main"
    assert "gives a loss of" in run(main, cwd=tmp_path)


def test_tab_completes_from_the_help_of_the_newer_cli11(tmp_path):
    env = {**os.environ, "TUNE_BUILD_DIR": str(unpack(tmp_path / "archive"))}
    run(sys.executable, "-m", "pytest", "tests/end_to_end/test_completion.py", cwd=ROOT, env=env)


def test_the_readme_installs_the_wheel_that_was_built():
    (pattern,) = re.findall(r"pip install build/(\S+)", examples_in("../README.md", "sh")[0])
    assert built(pattern) == built(WHEEL)


def test_the_wheel_says_what_it_is_and_ships_the_licences():
    assert "-py3-none-manylinux_2_28_" in built(WHEEL).name
    with zipfile.ZipFile(built(WHEEL)) as wheel:
        files = {name: wheel.read(name) for name in wheel.namelist()}
    info = built(WHEEL).name.partition("-py3")[0] + ".dist-info"
    metadata = message_from_bytes(files[f"{info}/METADATA"])
    required = [line for line in metadata.get_all("Requires-Dist") if "extra" not in line]
    assert (metadata["Name"], required) == ("tunectl-hpo", ["cloudpickle"])
    assert "tunectl/py.typed" in files
    for name in ("LICENSE", "chart.js.txt", "libgrpc/LICENSE", "libstdcxx/COPYING3", "eigen"):
        assert any(file.startswith(f"{info}/licenses/{name}") for file in files)
    assert not [name for name, data in files.items() if os.fsencode(TOOLS) in data]
