"""The files that a project starts from: labelled texts from elsewhere, and a list of terms."""

import re
from pathlib import Path

from labelthrift.core.errors import FileError
from labelthrift.core.limits import LARGEST_UPLOAD
from labelthrift.core.uploads import Upload
from labelthrift.files.fields import quoted
from labelthrift.files.opening import about_file, check_size, decoded, opened
from labelthrift.files.reader import dataset_of
from labelthrift.files.term_lists import read_terms
from labelthrift.labelstudio.data_notes import count_notes
from labelthrift.labelstudio.layout import NO_LAYOUT, Layout, fields_of
from labelthrift.labelstudio.task_data import storable

FLAG = re.compile(r"--(text-key|control|job)\b")


def read_upload(option: str, path: Path, layout: Layout = NO_LAYOUT) -> Upload:
    with opened(path, LARGEST_UPLOAD) as content:
        return upload_of(option, path.name, content, layout)


def upload_of(option: str, name: str, content: bytes, layout: Layout = NO_LAYOUT) -> Upload:
    """Read an uploaded file. `option` is "earlier" or "terms"."""
    # A file's name may hold bytes that are no UTF-8, which could not be stored.
    name = storable(name.encode(errors="replace").decode())
    with about_file(name):
        check_size(len(content), LARGEST_UPLOAD)
        if option == "terms":
            return Upload(name, terms=read_terms(decoded(content)))
        return _texts(name, content, layout)


def _texts(name: str, content: bytes, layout: Layout) -> Upload:
    """Read a file of earlier labels, with messages that mention no flag."""
    try:
        dataset = dataset_of(content, layout=layout)
    except FileError as error:  # flags that name columns are for the project, and not for this file
        names = *(fields_of(layout.sources) or ["text"]), next(filter(None, layout.tags), "label")
        advice = f" Call the columns {quoted(names)}." if FLAG.search(str(error)) else ""
        raise FileError(_without_flags(str(error)) + advice) from None
    texts = dataset.labelled_texts
    if not any(text.spans or text.answers for text in texts):
        raise FileError("has no labels. Give a file with labelled texts.")
    notes = (*map(_without_flags, dataset.notes), *count_notes(dataset.repairs))
    return Upload(name, texts, notes=tuple(filter(None, notes)), tags=layout.tags)


def _without_flags(message: str) -> str:
    """Drop the sentences that advise a flag, which does not apply to an uploaded file."""
    return " ".join(
        sentence for sentence in re.split(r"(?<=\.) ", message) if not FLAG.search(sentence)
    )
