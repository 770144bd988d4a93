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
    # Set the level of our loggers only, because at DEBUG the HTTP libraries log tokens.
    logging.getLogger("labelthrift").setLevel(level)


def about(project_id: int, chore: str = "") -> None:
    _SUBJECT.set(f"Project {project_id}{chore and f', {chore}'}: ")


def _with_subject(record: logging.LogRecord) -> bool:
    record.subject = _SUBJECT.get()
    return True
