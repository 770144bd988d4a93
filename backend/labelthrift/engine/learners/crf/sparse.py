"""The sparse features of some tokens, by number."""

import numpy as np

from labelthrift.core.hashing import HashArray
from labelthrift.core.values import IntArray
from labelthrift.engine.features.index import TokenIndex
from labelthrift.engine.features.token_features import WINDOW, feature_keys


def numbered_features(index: TokenIndex) -> tuple[HashArray, IntArray]:
    """The sorted keys of the features that occur, and a row of their numbers for each token."""
    tables = []
    for offset in WINDOW:
        lexemes, of_token = np.unique(index.neighbours(offset), return_inverse=True)
        tables.append((feature_keys(index.lexicon, offset)[lexemes], of_token))
    keys = np.unique(np.concatenate([table.ravel() for table, _ in tables]))
    return keys, np.hstack([keys.searchsorted(table)[of_token] for table, of_token in tables])
