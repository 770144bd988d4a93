"""Topic clusters: k-means on an SVD of TF-IDF."""

import warnings

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd
from threadpoolctl import threadpool_limits

from labelthrift.core.values import IntArray
from labelthrift.features.index import TokenIndex
from labelthrift.features.token_features import TokenFeature

MOST_TOPICS = 100
TASKS_PER_TOPIC = 10
DIMENSIONS = 100
MOST_TASKS_TO_FIT = 20_000


def find_topics(index: TokenIndex) -> IntArray:
    """A topic number for each task. The same tasks always get the same topics."""
    count = min(MOST_TOPICS, len(index) // TASKS_PER_TOPIC)
    if count < 2 or not len(index.lexemes):
        return np.zeros(len(index), dtype=np.int64)
    words = index.numbered(TokenFeature.WORD)
    counts = csr_matrix(
        (np.ones(len(words)), (index.token_rows, words)), shape=(len(index), words.max() + 1)
    )
    weighted = TfidfTransformer(sublinear_tf=True).fit_transform(counts)
    sample = np.random.default_rng(0).permutation(len(index))[:MOST_TASKS_TO_FIT]
    # Use one thread, so that sums are the same everywhere. OpenMP is also unsafe after a fork.
    with threadpool_limits(1), warnings.catch_warnings():
        # A pool of duplicates has fewer topics than were asked for, which does no harm.
        warnings.simplefilter("ignore", ConvergenceWarning)
        *_, axes = randomized_svd(weighted[sample], DIMENSIONS, n_iter=4, random_state=0)
        points = normalize(weighted @ axes.T)
        clusters = KMeans(count, n_init=1, random_state=0).fit(points[sample])
        return np.asarray(clusters.predict(points), dtype=np.int64)
