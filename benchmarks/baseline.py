"""The loop that a user would write: featurise, fit, predict_marginals, sort.

It has the features and the penalties of labelthrift's CRF, and is given its tokens for free.
"""

import re
import time
from math import log

import numpy as np
from sklearn_crfsuite import CRF

from labelthrift.learners.crf.learner import L1_PENALTY, L2_PENALTY, MANY_ITERATIONS

Words = list[str]


def features(words: Words) -> list[dict[str, object]]:
    shapes = [re.sub(r"\d", "d", re.sub("[a-z]", "x", re.sub("[A-Z]", "X", it))) for it in words]
    brief = [re.sub(r"(.)\1+", r"\1", shape) for shape in shapes]
    lower = ["", "", *map(str.lower, words), "", ""]
    found = []
    for place, word in enumerate(lower[2:-2]):
        each = {
            "bias": 1.0,
            "word": word,
            "shape": re.sub(r"(.)\1{4,}", r"\1\1\1\1", shapes[place]),
            "brief": brief[place],
            "length": str(min(len(word), 14) // 2),
        }
        each |= {f"prefix{size}": word[:size] for size in (2, 3, 4, 5)}
        each |= {f"suffix{size}": word[-size:] for size in (1, 2, 3, 4, 5)}
        each |= {f"{step}:word": lower[place + 2 + step] for step in (-2, -1, 1, 2)}
        for step in (-1, 1):
            if 0 <= place + step < len(words):
                each[f"{step}:brief"] = brief[place + step]
                each[f"{step}:suffix3"] = lower[place + 2 + step][-3:]
        found.append(each)
    return found


class Baseline:
    def __init__(self, labelled: list[Words], tags: list[list[str]], pool: list[Words]) -> None:
        started = time.perf_counter()
        self.model = CRF(
            c1=L1_PENALTY,
            c2=L2_PENALTY,
            max_iterations=MANY_ITERATIONS,
            all_possible_transitions=True,
        ).fit(list(map(features, labelled)), tags)
        featurised = list(map(features, pool))
        scoring = time.perf_counter()
        marginals = self.model.predict_marginals(featurised)
        self.scoring_seconds = time.perf_counter() - scoring
        entropy = [-sum(p * log(p) for it in each for p in it.values() if p) for each in marginals]
        self.order = np.argsort(entropy)[::-1]
        self.seconds = time.perf_counter() - started

    def tags(self, sentences: list[Words]) -> list[list[str]]:
        return self.model.predict(list(map(features, sentences)))
