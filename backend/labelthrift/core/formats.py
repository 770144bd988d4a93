"""The formats that a project's labels are written in."""

from enum import StrEnum
from pathlib import Path


class Format(StrEnum):
    JSON = "json"
    CONLL = "conll"
    SPACY = "spacy"
    HUGGINGFACE = "huggingface"

    @classmethod
    def of(cls, path: Path) -> "Format":
        """The format that a file's suffix stands for, or JSON if it stands for none."""
        return _BY_SUFFIX.get(path.suffix.lower(), cls.JSON)

    @property
    def suffix(self) -> str:
        return ".jsonl" if self is Format.HUGGINGFACE else f".{self}"


_BY_SUFFIX = {form.suffix: form for form in Format} | dict.fromkeys((".bio", ".iob"), Format.CONLL)
