"""Inference in a linear chain, one position at a time over all sentences at once."""

from functools import reduce

import numpy as np

from labelthrift.corpus.values import FloatArray, IntArray


def marginals(emissions: FloatArray, transitions: FloatArray, bounds: IntArray) -> FloatArray:
    """Forward-backward: the probability of each tag at each token."""
    gain = np.exp(emissions - reduce(np.maximum, emissions.T)[:, None])
    step = np.exp(transitions - transitions.max())
    columns = _columns(bounds)
    forward = gain.copy()
    backward = np.ones_like(gain)
    for tokens in columns[1:]:
        forward[tokens] = _normalised(forward.take(tokens - 1, 0) @ step * gain.take(tokens, 0))
    for tokens in reversed(columns[1:]):
        backward[tokens - 1] = _normalised(
            (backward.take(tokens, 0) * gain.take(tokens, 0)) @ step.T
        )
    return _normalised(forward * backward)


def best_path(emissions: FloatArray, transitions: FloatArray, bounds: IntArray) -> IntArray:
    """Viterbi: each token's tag in the most likely tagging of its sentence."""
    columns = _columns(bounds)
    best = emissions.copy()
    for tokens in columns[1:]:
        best[tokens] += (best[tokens - 1].T[:, :, None] + transitions[:, None]).max(axis=0)
    path: IntArray = best.argmax(axis=1)
    for tokens in reversed(columns[1:]):
        path[tokens - 1] = (best[tokens - 1] + transitions.T[path[tokens]]).argmax(axis=1)
    return path


def _columns(bounds: IntArray) -> list[IntArray]:
    """The first token of every sentence, then the second of those that have one, and so on."""
    firsts, lengths = bounds[:-1], np.diff(bounds)
    return [firsts[lengths > position] + position for position in range(lengths.max(initial=0))]


def _normalised(rows: FloatArray) -> FloatArray:
    totals: FloatArray = rows @ np.ones((rows.shape[1], 1))
    return rows / totals
