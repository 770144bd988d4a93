"""Fetch and build the default encoders for English, or a given language, for use offline."""

import sys

from labelthrift.core.language import ENGLISH
from labelthrift.core.questions import TaskType
from labelthrift.core.selections import AUTO
from labelthrift.encoders.choice import choose_encoder

if __name__ == "__main__":
    language = sys.argv[1] if sys.argv[1:] else ENGLISH
    for name in {
        choose_encoder(AUTO, language, job).name for job in (TaskType.SPANS, TaskType.CHOICES)
    }:
        print(f"{name} is ready.")
