"""Errors whose message is written for the person who can fix the cause."""


class LabelthriftError(Exception):
    """The message names the cause and the next step, and holds no token."""
