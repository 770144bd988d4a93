"""Learn to mark spans, and say what the CRF makes of the pool."""

from collections import Counter

import numpy as np

from labelthrift.corpus import bio
from labelthrift.corpus.values import FloatArray, IntArray
from labelthrift.learners.crf import Crf
from labelthrift.learners.training import train
from labelthrift.learning.settings import Learned, Models, RoundSettings, WarmUp
from labelthrift.learning.work import Work
from labelthrift.pool import Pool
from labelthrift.strategies.protocol import WordDoubts
from labelthrift.timing.features import marked_features, time_features

WARM_UP_TASKS = 20


def learn(pool: Pool, work: Work, settings: RoundSettings, previous: Crf | None) -> Learned:
    repairs: Counter[str] = Counter()
    tagged = []
    for annotation, tokens in zip(
        work.submitted, map(pool.index.tokens_of, work.rows), strict=True
    ):
        tags, repaired = bio.encode(
            annotation.spans, pool.index.starts[tokens], pool.index.ends[tokens], settings.labels
        )
        tagged.append(tags)
        repairs.update(repaired)
    examples = [tagged[place] for place in work.examples.values()]
    warm_up = WarmUp(len(examples), settings.warm_up or WARM_UP_TASKS)

    models = None
    if warm_up.done >= warm_up.needed and any(tags.any() for tags in examples):
        labelled = pool.index.select(np.array(list(work.examples)))
        features = marked_features(pool.text_features[work.rows], tagged)
        models = Models(
            train(labelled, np.concatenate(examples), settings.labels, previous),
            work.time_model(settings.time_model, features),
        )
    counts = len(work.submitted), len(examples), len(examples), work.untimed
    return Learned(models, *counts, repairs, warm_up)


def assess(crf: Crf, pool: Pool) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Each task's entropy and time features, and each token's entropy."""
    expected = crf.assess(pool.index)
    features = time_features(pool.text_features, expected.entities, expected.entity_words)
    return expected.entropy, features, expected.token_entropy


def word_doubts(
    pool: Pool, token_entropy: FloatArray, rows: IntArray, labelled: IntArray, in_hand: IntArray
) -> WordDoubts:
    """For the candidates at `rows`. The last two arguments are rows too."""
    words, token_rows = pool.words, pool.index.token_rows
    entropy = words.highest_in_tasks(token_entropy)
    return WordDoubts(
        entropy=entropy[rows],
        mass=words.total(token_entropy * np.isin(token_rows, rows)),
        labelled=words.total(np.isin(token_rows, labelled).astype(np.float64)),
        in_hand=np.bincount(entropy[in_hand].indices, minlength=words.count).astype(np.float64),
    )


def predictions(crf: Crf, pool: Pool, rows: IntArray) -> list[IntArray]:
    """For each of these tasks, each token's label counted from 1, or 0."""
    index = pool.index.select(rows)
    labels = (crf.best_tags(index) + 1) // 2
    return [labels[index.tokens_of(row)] for row in range(len(index))]
