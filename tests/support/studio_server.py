"""A real Label Studio that can be restarted, and that serves the files in a folder of its own."""

import os
import sqlite3
from contextlib import ExitStack, closing, contextmanager

from labelthrift.demo.local_studio import (
    DATABASE_FILE,
    VERSION,
    LocalStudio,
    install_studio,
    running_studio,
)
from labelthrift.demo.processes import free_port

TESTED_VERSION = os.environ.get("TEST_LABEL_STUDIO_VERSION") or VERSION


def install():
    return install_studio(print, TESTED_VERSION)


class StudioServer(ExitStack):
    def __init__(self, folder, **variables):
        super().__init__()
        self.folder = folder
        self.files = folder / "files"
        self.files.mkdir()
        self.variables = variables | {
            "LOCAL_FILES_SERVING_ENABLED": "true",
            "LOCAL_FILES_DOCUMENT_ROOT": str(self.files),
        }
        self.local = LocalStudio(free_port())
        self.start()
        self.url, self.token, self.password = self.local.url, self.local.token, self.local.password

    def start(self, **changes):
        variables = self.variables | changes
        self.enter_context(running_studio(install(), self.folder, self.local, **variables))

    def stop(self):
        self.close()

    @contextmanager
    def database(self):
        path = self.folder / "label-studio" / DATABASE_FILE
        with closing(sqlite3.connect(path, timeout=60)) as connection, connection:
            yield connection
