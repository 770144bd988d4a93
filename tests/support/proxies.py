"""nginx with a private certificate authority, and PgBouncer."""

import os
import shutil
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

from labelthrift.demo.processes import free_port, running
from tests.support.deployment import wait_for

NGINX = """daemon off; master_process off; pid nginx.pid; error_log stderr; events {{}}
http {{
  access_log access.log; limit_req_zone $server_name zone=slow:1m rate=1r/s;
  client_body_temp_path body; proxy_temp_path proxy;
  fastcgi_temp_path other; uwsgi_temp_path other; scgi_temp_path other;
  server {{
    listen 127.0.0.1:{port} ssl; server_name proxy;
    ssl_certificate cert.pem; ssl_certificate_key key.pem;
    {locations}
  }}
}}"""
PGBOUNCER = """[databases]
* = host=127.0.0.1 port={server} user=test
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
"""


def program(name):
    found = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")
    assert found, f"{name} is not installed. `make test` installs it."
    return found


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def running_nginx(folder, locations):
    """Yields its address. Its certificate is cert.pem in the folder."""
    port = free_port()
    request = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=proxy"
    names = "-addext", "subjectAltName=IP:127.0.0.1"
    subprocess.run(
        ["openssl", *request.split(), *names], cwd=folder, check=True, capture_output=True
    )
    (folder / "nginx.conf").write_text(NGINX.format(port=port, locations=locations))
    command = [program("nginx"), "-p", folder, "-c", folder / "nginx.conf", "-e", "stderr"]
    with running(command, {}, folder / "nginx.log"):
        wait_for(lambda: listens(port), (folder / "nginx.log").read_text, seconds=20)
        yield f"https://127.0.0.1:{port}"


@contextmanager
def running_pgbouncer(postgres_url):
    port, server = free_port(), urlsplit(postgres_url).port
    with TemporaryDirectory() as folder:
        (settings := Path(folder, "pgbouncer.ini")).write_text(
            PGBOUNCER.format(port=port, server=server)
        )
        user = ["--user", "postgres"] if os.geteuid() == 0 else []  # it refuses to run as root
        with running([program("pgbouncer"), *user, settings], {}, log := Path(folder, "log")):
            wait_for(lambda: listens(port), log.read_text, seconds=20)
            yield postgres_url.replace(f":{server}/", f":{port}/")
