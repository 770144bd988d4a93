"""Check the model's proposals against what people then did, and conclude what to suggest.

A proposal is made before its task is labelled, so it is a fair trial on a task like those being
served. People agree with a right one nearly always. They agree with a wrong one only if it was
shown to them, so blank tasks tell the model's skill from their trust in it. One Bayesian model on
a grid estimates both.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np
from scipy.special import expit, logit, softmax, xlogy

from labelthrift.core.questions import Question, TaskType, in_text_order
from labelthrift.core.values import FloatArray, Judgement
from labelthrift.suggestions.records import Offer, Suggestions, TrackRecord

# Proposals are counted in bands of confidence, which begin at these.
BANDS = np.array([0, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99])
SHAPE = (2, 2, len(BANDS))
# A trial counts half after this many more, for whether suggestions are right often enough now.
RECENT_HALF_LIFE = 80
# People's habits change more slowly than the model does.
LASTING_HALF_LIFE = 1000
# A suggestion costs more time than it saves unless it is right at least this often.
BREAK_EVEN = 0.5
# A class must be right this often. One that is kept spoils a whole task, and people seldom slip
# there, so a less likely one would add more mistakes than it prevents.
BREAK_EVEN_OF_CLASS = 0.75
# Suggestions come on only from this share, so that they do not come and go with every task.
TO_COME_ON = 0.6
FEWEST_TRIALS = 6

# The share of the wrong suggestions that people keep is one of these.
SHARES = np.linspace(0.025, 0.975, 20)
# The model's confidence is scaled and shifted, as log odds, to give the chance that it is right.
SCALES = np.array([0.25, 0.5, 0.75, 1.0, 1.4, 2.0])
SHIFTS = np.linspace(-4, 4, 25)
# How often people do not give a right answer in a blank task. A suggestion prevents two in three
# of those slips, as it did in Greinacher's study.
SLIPS = np.array([0.01, 0.05, 0.1, 0.15, 0.25])
SLIPS_LEFT = 1 / 3


def after_work(
    last: Suggestions, questions: Iterable[Question], annotations: Iterable[Judgement]
) -> Suggestions:
    """Use up the offers of the tasks that were labelled since, and update the track records."""
    offers = dict(last.offers)
    trials = []
    left_blank = [*last.left_blank]
    for judgement in annotations if offers else ():
        if not judgement.skipped and (offer := offers.pop(judgement.task_id, None)):
            if offer.is_left_blank:
                left_blank.append(judgement.task_id)
            if offer.proposals and not judgement.unread:
                trials.append((offer, judgement))
    last = replace(last, offers=offers, left_blank=tuple(left_blank))
    if not trials:
        return last
    records = {
        question.name: _concluded(
            _counted(last.record_of(question.name), question, trials, question.name in last.active),
            BREAK_EVEN if question.job is TaskType.SPANS else BREAK_EVEN_OF_CLASS,
        )
        for question in questions
    }
    return replace(last, records=records)


def _counted(
    record: TrackRecord,
    question: Question,
    trials: Sequence[tuple[Offer, Judgement]],
    is_active: bool,
) -> TrackRecord:
    """Add these trials to the record of one question."""
    counts = np.zeros(SHAPE)
    compared = np.zeros(SHAPE)
    for offer, annotation in trials:
        marks = question.marks_of(annotation)
        shown = annotation.offered.answers
        for proposal in offer.proposals:
            answer = in_text_order(proposal.answer)
            if answer.question != question.name:
                continue
            band = BANDS.searchsorted(proposal.confidence, "right") - 1
            cell = int(answer in shown), int(answer in marks), band
            counts[cell] += 1
            is_like_shown = offer.is_left_blank and proposal.confidence >= record.least_confidence
            if is_active and (answer in shown or is_like_shown):
                compared[cell] += 1

    def faded(old: Sequence[float], new: FloatArray, half_life: int) -> tuple[float, ...]:
        """Add the new counts to the old, which halve with each `half_life` of new trials."""
        left = np.array(old or 0.0) * 0.5 ** (counts.sum() / half_life)
        return tuple((left + new.ravel()).round(3).tolist())

    return replace(
        record,
        recent=faded(record.recent, counts, RECENT_HALF_LIFE),
        lasting=faded(record.lasting, compared, LASTING_HALF_LIFE),
    )


def _concluded(record: TrackRecord, least_chance: float) -> TrackRecord:
    """Work out the posterior on the grid, and from it which proposals are worth showing.

    People's habits come from the lasting counts. They are the prior for the recent counts, which
    say how often the model is right now in each band of confidence.
    """
    chances, likelihoods, of_calibration, of_habits = _grid()
    recent = np.reshape(record.recent, SHAPE)
    lasting = np.reshape(record.lasting, SHAPE)
    # The axes are those of the grid: scale, shift, slips, and the share of mistakes that is kept.
    habits = softmax(likelihoods @ lasting.ravel() + of_calibration + of_habits).sum(axis=(0, 1))
    belief = softmax(likelihoods @ recent.ravel() + of_calibration + xlogy(1, habits))
    by_band = np.tensordot(belief.sum(axis=(2, 3)), chances, 2)

    first = min(int(by_band.searchsorted(least_chance)), len(BANDS) - 1)
    trials = recent.sum(axis=(0, 1))[first:]
    right = None
    is_good_enough = record.is_good_enough
    if trials.sum() >= FEWEST_TRIALS:
        right = float(np.average(by_band[first:], weights=trials))
        is_good_enough = right >= (BREAK_EVEN if is_good_enough else TO_COME_ON)
    elif recent.sum() >= 2 * FEWEST_TRIALS:  # hardly any of its proposals is likely
        is_good_enough = False

    least = float(BANDS[first])
    return replace(record, least_confidence=least, right=right, is_good_enough=is_good_enough)


@cache
def _grid() -> tuple[FloatArray, FloatArray, FloatArray, FloatArray]:
    """Tabulate the model for every scale, shift, rate of slips and share of mistakes kept.

    It returns each band's chance of being right, the log likelihood of one trial in each cell of
    the counts, and the log priors of the model's calibration and of people's habits.
    """
    middles = logit((BANDS + np.append(BANDS[1:], 1)) / 2)
    chances = expit(SCALES[:, None, None] * middles + SHIFTS[:, None])
    right = chances[:, :, None, None]
    slips = SLIPS[:, None, None]
    kept = SHARES[:, None]
    if_blank = right * (1 - slips)
    if_shown = right * (1 - SLIPS_LEFT * slips) + (1 - right) * kept
    cells = np.broadcast_arrays(1 - if_blank, if_blank, 1 - if_shown, if_shown)
    of_calibration = -2 * np.log(SCALES[:, None]) ** 2 - SHIFTS**2 / 4
    likelihoods = np.log(np.concatenate(cells, axis=-1))
    # Most people keep few mistakes: half of this prior lies below a quarter.
    of_habits = 1.5 * np.log(1 - SHARES)
    return chances, likelihoods, of_calibration[:, :, None, None], of_habits
