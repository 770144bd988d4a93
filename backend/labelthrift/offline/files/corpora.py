"""Tell a corpus with a word on each line from a table, which it looks like."""

import re

from labelthrift.core.errors import FileError
from labelthrift.offline.files.conll import is_conll, read_conll
from labelthrift.offline.files.tags import Tagged
from labelthrift.offline.files.treebanks import CONLLU_START, read_conllu

# Three runs of lines that have single words between tabs, with blank lines between the runs.
UNTAGGED_SENTENCES = re.compile(r"\t\S*\n(\s*\n(#.*\n)*(\S+\t[^\n ]+\n){2,}+){2}")


def read_corpus(text: str, control: str | None, text_key: str | None) -> Tagged | None:
    """The sentences of CoNLL or CoNLL-U, or None if the text is neither."""
    text = re.sub("\r\n?", "\n", text)
    if CONLLU_START.match(text):
        return read_conllu(text, control, text_key)
    # Without any blank line, --text-key says that it is a table whose classes look like tags.
    if is_conll(text) and (not text_key or "\n\n" in text.strip()):
        return read_conll(text, control, text_key)
    if UNTAGGED_SENTENCES.search(text):
        raise FileError(
            "has a word on each line, like CoNLL, but no entity tags after the words. Follow each "
            "word with one, such as O, B-Drug or I-Drug."
        )
    return None
