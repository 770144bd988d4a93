"""What can be wrong with a span or an answer, and what is then done about it."""

from enum import StrEnum


class Repair(StrEnum):
    """Each value is what people are told beside its count. Both names and values are stored."""

    # These are done as a task is read.
    UNREADABLE = "given spans left out because they have no start and end that cover some text"
    RELABELLED = "given spans shown with the config's first label because theirs is not in it"
    MOVED = "spans moved to the words that they quote, because their offsets cover others"
    UNREAD_FIELD = (
        "tasks with a further field that is read as empty, because its file is not served"
    )
    LOST = "spans left out because the words that they quote are not in the text"

    # These are done as spans are turned into the tags of tokens.
    ALIGNED = "spans moved to the nearest token boundaries"
    TRIMMED = "spans trimmed of the white space around them"
    OVERLAPPING = "spans left out for a longer one that overlaps them"
    UNKNOWN_LABEL = "spans left out because their label is not in the labelling config"
    NO_TOKENS = "spans left out because they cover no word"

    # These are done as answers are turned into examples of classes and links.
    UNANSWERED = "texts or spans left out because the annotator chose no class for them"
    NOT_GIVEN = "answers left out because they are not about a known span, or a pair in a sentence"
    UNKNOWN_CLASS = "answers left out because their class is not in the labelling config"
    SPAN_CHANGED = "pairs left out because the annotator moved or deleted one of their spans"
    NO_PAIR = "tasks that teach nothing because no sentence of theirs holds two given spans"
