"""A real S3 server: MinIO."""

import os
import shutil
import subprocess
from contextlib import contextmanager

import pytest

from labelthrift.demo.processes import free_port, running
from tests.support.deployment import BIN

BUCKET, KEY, SECRET = "documents", "test-key", "test-secret"


@contextmanager
def object_store(folder, texts):
    """Yields the address of a server whose bucket holds these texts, by their names."""
    program = shutil.which("minio", path=f"{BIN}{os.pathsep}{os.environ['PATH']}")
    if program is None:
        pytest.skip("minio is missing. `make test` installs it where there is conda.")
    address = f"127.0.0.1:{free_port()}"
    url, quiet = f"http://{address}", {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off"}
    env = quiet | {"HOME": str(folder), "MINIO_ROOT_USER": KEY, "MINIO_ROOT_PASSWORD": SECRET}
    command = [program, "server", "--quiet", "--address", address, folder / "objects"]
    with running(command, env, folder / "minio.log", f"{url}/minio/health/cluster"):
        for name, text in {"": "", **texts}.items():  # the first makes the bucket
            signed = "--aws-sigv4", "aws:amz:us-east-1:s3", "--user", f"{KEY}:{SECRET}"
            signed += "--header", "x-amz-content-sha256: UNSIGNED-PAYLOAD"
            put = "--request", "PUT", "--data-binary", text, f"{url}/{BUCKET}/{name}"
            subprocess.run(
                ["curl", "--silent", "--fail", "--noproxy", "*", *signed, *put], check=True
            )
        yield url
