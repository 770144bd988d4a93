"""A model's decisions as answers about each task."""

import numpy as np

from labelthrift.core import bio
from labelthrift.core.values import Answer
from labelthrift.engine.features.features import Features
from labelthrift.engine.learners.protocol import Model


def answers(model: Model, features: Features, labels: tuple[str, ...]) -> list[list[Answer]]:
    index, instances, decisions = features.index, features.instances, model.decisions(features)
    found: list[list[Answer]] = [[] for _ in range(len(index))]
    if instances is None:
        for row, label, first, last in bio.entities(decisions, index.token_rows):
            extent = int(index.starts[first]), int(index.ends[last])
            found[row].append(Answer((extent,), labels[label]))
    else:
        for instance, label in np.argwhere(decisions).tolist():
            found[instances.rows[instance]].append(Answer(instances.about(instance), labels[label]))
    return found
