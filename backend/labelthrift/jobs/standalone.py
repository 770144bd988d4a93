"""The scheduler as a process of its own, for a server that is not ours. It ends with its stdin."""

import sys
from contextlib import suppress

from labelthrift.jobs.scheduler import Scheduler
from labelthrift.settings import Settings
from labelthrift.store.database import Database

if __name__ == "__main__":
    settings = Settings.load()
    settings.start_logging()
    scheduler = Scheduler(settings, Database(settings, pooled=True))
    scheduler.start()
    with suppress(KeyboardInterrupt):
        sys.stdin.read()
    scheduler.stop()
