"""The project settings that decide which task Label Studio serves next."""

from dataclasses import dataclass

# The model version of the predictions that carry our order. It must differ from the backend's
# title: Label Studio would then call /predict for every task, and forget the version whenever
# any other is deleted.
QUEUE_VERSION = "labelthrift-queue"
# While a lead has a task, its entry has a version that begins like this. "Label All Tasks" serves
# nothing at all once every unfinished task of the queue's own version is locked, as a lead's are.
# A tab's filter matches any part of a version, so one that leaves out the queue's leaves these out.
CHECK_VERSION = f"{QUEUE_VERSION}-check-"
# The model version of the answers to /predict, which have no say in the order.
PREDICT_VERSION = "labelthrift-model"
# That of the labels which the model has finished. They are the manager's, and outlast `disconnect`.
TRUSTED_VERSION = "labelthrift-trusted"
# A hand-over of passages puts their joined labels onto the documents under this one.
JOINED_VERSION = "labelthrift-passages"

BY_ASCENDING_SCORE = "Uncertainty sampling"


def family_of(version: str | None) -> str:
    """Return a model version, or the queue's for one of its variants."""
    version = version or ""
    return QUEUE_VERSION if version.startswith(CHECK_VERSION) else version


@dataclass(frozen=True)
class Ordering:
    sampling: str | None
    model_version: str
    show_predictions: bool
