"""Another model's predictions in the files of a simulation."""

from labelthrift.core.errors import LabelthriftError
from labelthrift.core.values import Task
from labelthrift.engine.features.hints import NO_HINTS, Hints, packed
from labelthrift.offline.files.dataset import Dataset
from labelthrift.offline.simulation.splits import given_extents


def hints_of(version: str | None, *datasets: Dataset) -> Hints:
    """Test texts need predictions too, or the model is scored on them without that evidence."""
    if version is None:
        return NO_HINTS
    if version not in datasets[0].predictions:
        versions = ", ".join(f'"{each}"' for each in datasets[0].predictions)
        advice = (
            f"Give --learn-from one of {versions}."
            if versions
            else 'Give tasks in Label Studio\'s JSON, each with its "predictions" in full.'
        )
        raise LabelthriftError(f'The file has no predictions of the version "{version}". {advice}')
    by_text = {}
    for dataset in datasets:
        predicted = dataset.predictions.get(version, {})
        for task, each in dataset.gold.items():
            if task in predicted:
                text = Task(task, dataset.texts[task], given_extents(each, dataset.job))
                by_text[text.content_hash] = packed(predicted[task])
    return Hints.of(by_text)
