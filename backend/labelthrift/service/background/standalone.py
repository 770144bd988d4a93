"""The scheduler as a process of its own, for a server that is not ours. It ends with its stdin."""

import sys
from contextlib import suppress

from labelthrift.service.background.runners import make_runner
from labelthrift.service.background.scheduler import Scheduler
from labelthrift.service.settings import Settings
from labelthrift.service.store.database import Database

if __name__ == "__main__":
    settings = Settings.load()
    settings.start_logging()
    scheduler = Scheduler(Database(settings, pooled=True), make_runner(settings))
    scheduler.start()
    with suppress(KeyboardInterrupt):
        sys.stdin.read()
    scheduler.stop()
