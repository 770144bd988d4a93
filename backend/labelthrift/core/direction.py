"""Keep a user's text from changing the direction of the page around it."""

import re

# Embeddings, overrides and isolates, which act up to the end of a paragraph, and the three marks.
DIRECTION_CONTROLS = re.compile("[\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]")


def without_direction_controls(value: object) -> object:
    """Remove these characters from a string, as Jinja's `finalize`. Markup stays markup."""
    if isinstance(value, str) and DIRECTION_CONTROLS.search(value):
        return type(value)(DIRECTION_CONTROLS.sub("", value))
    return value
