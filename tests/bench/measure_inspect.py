"""What reading requests costs: curl and nginx over TLS, with an inspected endpoint and with no weir."""

import socket
import subprocess
import time
from contextlib import contextmanager
from functools import partial

from measuring import HOME, compare, measure, milliseconds, printed, run

FOLDER = HOME / "inspect"
HOST, PORT = "inspect.example.com", 7443
URL = f"https://{HOST}:{PORT}"
PROFILE = f"""
[network]
ca = {FOLDER}/server.pem

[endpoint bench]
address = {HOST}:{PORT}
program = curl
connect-to = 127.0.0.1:{PORT}
request = GET /**
"""
NGINX = f"""
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {{}}
http {{
    access_log off; keepalive_requests 100000;
    client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
    uwsgi_temp_path temp; scgi_temp_path temp;
    server {{
        listen 127.0.0.1:{PORT} ssl; ssl_protocols TLSv1.3; root .;
        ssl_certificate server.pem; ssl_certificate_key server.key;
    }}
}}
"""

# Both trust one small file, as the time to load the system's roots would drown the rest.
CURL = ["sh", "-c", 'exec curl -fsS --cacert "$NODE_EXTRA_CA_CERTS" "$@"', "-"]
CLIENTS = {
    "no sandbox": ["env", f"NODE_EXTRA_CA_CERTS={FOLDER}/server.pem", *CURL,
                   "--resolve", f"{HOST}:{PORT}:127.0.0.1"],
    "weir, inspected": ["weir", "-p", f"{FOLDER}/bench.ini", *CURL],
}


@contextmanager
def nginx():
    FOLDER.mkdir()
    for name, text in (("bench.ini", PROFILE), ("nginx.conf", NGINX), ("small", "")):
        (FOLDER / name).write_text(text)
    run(["truncate", "-s", "256M", "memory/large"], cwd=HOME)
    (FOLDER / "large").symlink_to(HOME / "memory/large")
    run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
         "-out", "server.pem", "-keyout", "server.key", "-subj", f"/CN={HOST}",
         "-addext", f"subjectAltName=DNS:{HOST}"], cwd=FOLDER)
    command = ["/usr/sbin/nginx", "-e", "stderr", "-p", FOLDER, "-c", "nginx.conf"]
    with subprocess.Popen(command) as server:
        try:
            while server.poll() is None and not is_listening():
                time.sleep(0.02)
            yield
        finally:
            server.kill()


def is_listening():
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", PORT)) == 0


def throughput(client):
    return printed([*client, "-o", "/dev/null", "-w", "%{speed_download}", f"{URL}/large"]) / 1e6


def kept_alive(client):
    """The mean of curl's own times, less the first, which has the handshake."""
    done = run([*client, "-w", "%{stderr}%{time_total}\n", f"{URL}/small?[0-1000]"])
    return sum(map(float, done.stderr.split()[1:])) / 1000 * 1e3


def first_request(client):
    return milliseconds([*client, f"{URL}/small"])


@measure
def inspect():
    """an inspected endpoint: TLS throughput, a kept-alive request, and a run's first"""
    with nginx():
        for title, unit, sample, rounds, target in (
            ("One TLS download", "MB/s", throughput, 7, "0.4x or more"),
            ("A kept-alive request", "ms", kept_alive, 7, "at most 0.3 ms added"),
            ("Start to exit with one request", "ms", first_request, 30, "at most 30 ms added"),
        ):
            cases = {name: partial(sample, client) for name, client in CLIENTS.items()}
            compare(title, unit, cases, rounds, target)
