"""Log lines that name the project and the round which they are about."""

import logging
from contextvars import ContextVar

_SUBJECT = ContextVar("subject", default="")


def start(level: str) -> None:
    handler = logging.StreamHandler()
    handler.addFilter(_with_subject)
    logging.basicConfig(
        format="%(asctime)s %(levelname)s %(subject)s%(message)s", handlers=[handler]
    )
    # Only our own loggers: at DEBUG, HTTP libraries log headers.
    logging.getLogger("labelthrift").setLevel(level)


def about(project_id: int, job: str = "") -> None:
    _SUBJECT.set(f"Project {project_id}{job and f', {job}'}: ")


def _with_subject(record: logging.LogRecord) -> bool:
    record.subject = _SUBJECT.get()
    return True
