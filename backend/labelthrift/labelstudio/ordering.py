"""The project settings that decide which task Label Studio serves next."""

from dataclasses import dataclass

# The model version of the predictions that carry our order. It must differ from the backend's
# title: Label Studio would then call /predict for every task, and forget the version whenever
# any other is deleted.
QUEUE_VERSION = "labelthrift-queue"
# How the versions begin that put a task into a lead's tab. A tab's filter matches any part of a
# version, so one that leaves out the queued tasks leaves these out too.
CHECK_VERSION = f"{QUEUE_VERSION}-check-"
# The model version of the answers to /predict, which have no say in the order.
PREDICT_VERSION = "labelthrift-model"
# That of the labels which the model has finished. They are the manager's, and outlast `disconnect`.
TRUSTED_VERSION = "labelthrift-trusted"

BY_ASCENDING_SCORE = "Uncertainty sampling"


@dataclass(frozen=True)
class Ordering:
    sampling: str | None
    model_version: str
    show_predictions: bool
