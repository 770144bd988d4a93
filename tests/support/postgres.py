"""A throw-away PostgreSQL."""

import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg

from labelthrift.demo.processes import free_port


def studio_variables(url):
    """What has Label Studio keep its data in a new database of this server."""
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("CREATE DATABASE labelstudio")
        server = connection.info
        found = {"USER": server.user, "HOST": server.host, "PORT": str(server.port)}
    named = {f"POSTGRE_{name}": value for name, value in found.items()}
    return named | {"POSTGRE_NAME": "labelstudio", "DJANGO_DB": "default"}


@contextmanager
def running_postgres():
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"))
    pg_ctl = debian[-1] if debian else shutil.which("pg_ctl")
    assert pg_ctl, "PostgreSQL is not installed. `make test` installs it."
    user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
    port = free_port()
    with TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def control(*arguments):
            command = [pg_ctl, "--silent", "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True)

        control("init", "-o", "--auth=trust --username=test --encoding=UTF8 --no-sync")
        control("start", "-l", f"{folder}/log", "-o", f"-h 127.0.0.1 -p {port} -k {folder}")
        try:
            yield f"postgresql://test@127.0.0.1:{port}/postgres"
        finally:
            control("stop", "-m", "immediate")
