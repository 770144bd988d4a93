"""How large and how deep input may be. docs/reference.md states these."""

LARGEST_REQUEST = 100_000_000  # bytes
LARGEST_FILE = 1_000_000_000  # bytes
LARGEST_UPLOAD = 10_000_000  # bytes, of earlier labels or a term list
LONGEST_TERM = 200  # characters
MOST_TERMS = 100_000
LONGEST_TEXT = 200_000  # characters
DEEPEST_NESTING = 100  # levels of JSON
DEEPEST_HTML = 256  # elements inside each other
# Of a question with more labels than this, only those that somebody has given are learned.
MOST_LABELS_LEARNED = 300


def is_too_deep(value: object) -> bool:
    """Whether parsed JSON is nested past the limit."""
    # Descend one level at a time, since recursion would overflow on the very input to refuse.
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(DEEPEST_NESTING):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
    return bool(level)
