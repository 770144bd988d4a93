"""Labels that differ only in letter case, spacing or Unicode form are one label."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from unicodedata import normalize

from labelthrift.offline.files.dataset import Dataset


def with_one_spelling(datasets: Sequence[Dataset]) -> list[Dataset]:
    """The commonest spelling wins, and the first dataset gets a note of each change."""
    counts: Counter[str] = Counter()
    for annotation in (each for dataset in datasets for each in dataset.annotations):
        counts.update(span.label for span in annotation.spans)
        counts.update(answer.label for answer in annotation.answers)
    commonest: dict[str, str] = {}
    usual = {
        label: commonest.setdefault(normalize("NFKC", label).strip().casefold(), label)
        for label, _ in counts.most_common()
    }
    notes = [f"The label {old!r} is read as {new!r}." for old, new in usual.items() if old != new]
    if not notes:
        return list(datasets)
    first, *others = (_respelled(dataset, usual) for dataset in datasets)
    return [replace(first, notes=(*first.notes, *notes)), *others]


def _respelled(dataset: Dataset, usual: dict[str, str]) -> Dataset:
    annotations = [
        replace(
            each,
            spans=tuple(replace(span, label=usual[span.label]) for span in each.spans),
            answers=tuple(replace(answer, label=usual[answer.label]) for answer in each.answers),
            unjudged=tuple(usual.get(label, label) for label in each.unjudged),
        )
        for each in dataset.annotations
    ]
    return replace(dataset, annotations=annotations)
