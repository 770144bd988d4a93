"""Inference in a linear chain, one position at a time over all sentences at once."""

import numpy as np

from labelthrift.core import bio
from labelthrift.core.values import FloatArray, IntArray

FORBIDDEN = -12.0  # the score of an I tag that continues no entity of its label


def rules(tags: IntArray) -> FloatArray:
    """Transitions that only keep a tagging well-formed."""
    labels = bio.label_of(tags)
    is_forbidden = bio.is_inner(tags) & (labels[:, None] != labels)
    return np.where(is_forbidden, FORBIDDEN, 0).astype(np.float32)


def marginals(emissions: FloatArray, transitions: FloatArray, bounds: IntArray) -> FloatArray:
    """Forward-backward: the probability of each tag at each token.

    It is the product of the forward and the backward message, each scaled to sum to 1.
    A position's block has a row per tag and a column per sentence, and fits the processor's cache.
    """
    step = np.exp(transitions - transitions.max()).astype(np.float32)
    columns = by_position(bounds)
    gains: list[FloatArray] = []
    forwards: list[FloatArray] = []
    for tokens in columns:
        block = emissions.take(tokens, 0).T.astype(np.float32, order="C")
        gains.append(np.exp(block - block.max(axis=0)))
        before = step.T @ forwards[-1][:, : len(tokens)] if forwards else 1
        forwards.append(_normalised(before * gains[-1]))
    probabilities = np.empty(emissions.shape)
    # This is the message from the next position. A sentence that has ended there has none.
    after: FloatArray = np.ones((len(step), 0), dtype=np.float32)
    for tokens in reversed(columns):
        backward = np.ones_like(forwards[-1])
        backward[:, : after.shape[1]] = after
        probabilities[tokens] = _normalised(forwards.pop() * backward).T
        after = _normalised(step @ (backward * gains.pop()))
    return probabilities


def best_path(emissions: FloatArray, transitions: FloatArray, bounds: IntArray) -> IntArray:
    """Viterbi: each token's tag in the most likely tagging of its sentence."""
    columns = by_position(bounds)
    best = emissions.copy()
    for tokens in columns[1:]:
        best[tokens] += (best[tokens - 1].T[:, :, None] + transitions[:, None]).max(axis=0)
    path: IntArray = best.argmax(axis=1)
    for tokens in reversed(columns[1:]):
        path[tokens - 1] = (best[tokens - 1] + transitions.T[path[tokens]]).argmax(axis=1)
    return path


def by_position(bounds: IntArray) -> list[IntArray]:
    """Every sentence's first token, then the second, and so on. Long sentences come first."""
    lengths = np.diff(bounds)
    firsts = bounds[(-lengths).argsort(kind="stable")]
    longer = len(lengths) - np.bincount(lengths).cumsum()[:-1]  # how many reach each position
    return [firsts[:count] + position for position, count in enumerate(longer)]


def _normalised(block: FloatArray) -> FloatArray:
    """Scale each column to sum to 1, in place."""
    block /= block.sum(axis=0)
    return block
