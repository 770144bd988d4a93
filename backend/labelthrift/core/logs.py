"""Log lines that name the project and the round which they are about."""

import logging
from contextvars import ContextVar

_SUBJECT = ContextVar("subject", default="")


def start(level: str) -> None:
    """Send the process's log to standard error, with our own lines from this level up."""
    handler = logging.StreamHandler()
    handler.addFilter(_with_subject)
    logging.basicConfig(
        format="%(asctime)s %(levelname)s %(subject)s%(message)s", handlers=[handler]
    )
    # Set the level of our loggers only, because at DEBUG the HTTP libraries log tokens.
    logging.getLogger("labelthrift").setLevel(level)


def about(project_id: int, chore: str = "") -> None:
    """Begin the following log lines of this context with the project, and any chore."""
    _SUBJECT.set(f"Project {project_id}{chore and f', {chore}'}: ")


def _with_subject(record: logging.LogRecord) -> bool:
    """Add the subject to a record. As a filter, it returns True to let every one through."""
    record.subject = _SUBJECT.get()
    return True
