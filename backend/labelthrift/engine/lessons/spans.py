"""Learn to mark spans, and say what the CRF makes of the pool."""

from collections import Counter

from labelthrift.core.values import FloatArray, IntArray
from labelthrift.engine.learners.crf.model import Crf
from labelthrift.engine.lessons.span_lessons import MOST_TRAINING_TOKENS, SpanLessons
from labelthrift.engine.lessons.work import Work
from labelthrift.engine.pool import Pool
from labelthrift.engine.queues.state import RoundState
from labelthrift.engine.settings import Learned, Models, RoundSettings, WarmUp
from labelthrift.engine.sizes import LONG_SENTENCE, as_much_text
from labelthrift.engine.time_models.features import time_features

WARM_UP_TASKS = 20
OVER_LIMIT = (
    f"labelled tasks left out because {MOST_TRAINING_TOKENS:,} tokens are trained on at most"
)


def learn(
    pool: Pool, work: Work, settings: RoundSettings, state: RoundState, previous: Crf | None
) -> Learned:
    lessons, rows = SpanLessons(pool, work, settings, state), work.labelled_rows
    needed = settings.warm_up or as_much_text(WARM_UP_TASKS, LONG_SENTENCE, pool)
    models = None
    if len(rows) >= needed and (crf := lessons.fit(rows, previous)):
        models = Models(crf, work.time_model(settings.time_model, lessons.time_features()))
    repairs = lessons.repairs + Counter({OVER_LIMIT: len(rows) - len(lessons.within_limit(rows))})
    counts = work.training, len(rows), len(rows), work.untimed
    return Learned(models, *counts, repairs, WarmUp(len(rows), needed))


def assess(crf: Crf, pool: Pool) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Each task's entropy and time features, and each token's entropy."""
    expected = crf.assess(pool.index)
    features = time_features(pool.text_features, expected.entities, expected.entity_words)
    return expected.entropy, features, expected.token_entropy


def predictions(crf: Crf, pool: Pool, rows: IntArray) -> list[IntArray]:
    """For each of these tasks, each token's label counted from 1, or 0."""
    index = pool.index.select(rows)
    labels = (crf.best_tags(index) + 1) // 2
    return [labels[index.tokens_of(row)] for row in range(len(index))]
