"""All lead times here are simulated."""

from math import log

import numpy as np
import pytest

from labelthrift.core.tokens import Token
from labelthrift.core.values import Task, usable_seconds
from labelthrift.features.index import TokenIndex
from labelthrift.features.time_features import IS_EDIT, NAMES, text_features, time_features
from labelthrift.learners.time_models import least_squares, robust
from labelthrift.learners.time_models.model import Timings
from labelthrift.training.work import TIME_FITS

PER_WORD, PER_ENTITY = np.pad([[2, 1.0, 0], [2, 0, 9.0]], ((0, 0), (0, len(NAMES) - 3)))


def tasks(count, seed=0):
    random = np.random.default_rng(seed)
    words, entities = random.integers(3, 40, count), random.integers(0, 5, count)
    text = np.column_stack([words, words * random.uniform(2, 5, count), np.zeros(count)])
    return time_features(text, entities, entities * random.uniform(1, 3, count))


def timings(*people, count=60, noise=0.3):
    features = tasks(count * len(people))
    annotators = np.repeat(np.arange(1, len(people) + 1), count)
    seconds = (features * np.array(people)[annotators - 1]).sum(axis=1)
    seconds *= np.random.default_rng(1).lognormal(sigma=noise, size=len(seconds))
    return Timings(features, seconds, annotators)


def error_factor(model, annotator, coefficients):
    unseen = tasks(500, seed=9)
    return np.exp(
        np.abs(np.log(model.seconds(unseen, [annotator]) / (unseen @ coefficients))).mean()
    )


class SlashTagger:
    """Reads "word/TAG", so that the features can be worked out by hand."""

    def split(self, texts):
        for text in texts:
            yield [
                [Token(word, 0, tag) for word, tag in (each.split("/") for each in text.split())]
            ]


def test_text_features_match_a_hand_worked_example():
    texts = ["the/D dog/N ran/V", "The/D cat/N"]
    features = text_features(
        TokenIndex.build([Task(*each) for each in enumerate(texts)], SlashTagger())
    )
    # "the" is in both sentences, so its IDF is 0. Of three tag bigrams, two are D N and one N V.
    d_n, n_v = -2 / 3 * log(2 / 3), -1 / 3 * log(1 / 3)
    assert features == pytest.approx(np.array([[3, 2 * log(2), d_n + n_v], [2, log(2), d_n]]))


def test_least_squares_recovers_each_annotators_coefficients():
    model = least_squares.fit(timings(PER_WORD, PER_ENTITY, noise=0))
    assert model.personal[1] == pytest.approx(PER_WORD, abs=1e-6)
    assert model.personal[2] == pytest.approx(PER_ENTITY, abs=1e-6)


def test_the_robust_model_tells_annotators_apart():
    model = robust.fit(timings(PER_WORD, PER_ENTITY))
    assert error_factor(model, 1, PER_WORD) < 1.15
    assert error_factor(model, 2, PER_ENTITY) < 1.15
    assert all((own[~IS_EDIT] >= 0).all() for own in model.personal.values())


def test_tabs_left_open_bend_least_squares_but_not_the_robust_model():
    observed = timings(PER_WORD)
    observed.seconds[::20] = 3 * 24 * 3600
    assert error_factor(robust.fit(observed), 1, PER_WORD) < 1.15
    assert error_factor(least_squares.fit(observed), 1, PER_WORD) > 5


def test_a_few_annotations_change_an_annotators_speed_more_than_their_profile():
    observed = timings(PER_WORD, 3 * PER_WORD)
    observed.seconds[66:] = np.nan
    unseen = tasks(100, seed=9)
    model = robust.fit(observed)
    ratio = model.seconds(unseen, [2]) / model.seconds(unseen, [1])
    assert 2 < ratio.min() < ratio.max() < 3.5


@pytest.mark.parametrize("fit", TIME_FITS.values())
def test_a_newcomer_starts_from_the_team(fit):
    model, unseen = fit(timings(PER_WORD, PER_ENTITY)), tasks(50, seed=9)
    assert model.seconds(unseen, [99]) == pytest.approx(model.seconds(unseen))
    assert model.seconds(unseen, [99]) != pytest.approx(model.seconds(unseen, [1]))


@pytest.mark.parametrize("fit", TIME_FITS.values())
@pytest.mark.parametrize("lead_time", [np.nan, np.inf, 0, -5, 1e-9, 1e9])
def test_predictions_are_positive_whatever_the_lead_times(fit, lead_time):
    model = fit(
        Timings(
            tasks(30), np.full(30, usable_seconds(lead_time), dtype=float), np.ones(30, dtype=int)
        )
    )
    predicted = model.seconds(tasks(50, seed=9), [1])
    assert np.isfinite(predicted).all()
    assert (predicted > 0).all()
