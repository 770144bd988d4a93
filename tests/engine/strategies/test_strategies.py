import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_matrix

from labelthrift.engine.strategies.protocol import Candidates, WordDoubts
from labelthrift.engine.strategies.registry import STRATEGIES

# task  topic  entropy  seconds  per second
#   A     0       6        2        3.0
#   B     0       9       18        0.5
#   C     0       4        4        1.0      topic 0: mean entropy 6.3, mean per second 1.5
#   D     1       2        1        2.0
#   E     1       5        2        2.5      topic 1: mean entropy 3.5, mean per second 2.25
#   F     2       8       20        0.4      topic 2: mean entropy 8,   mean per second 0.4
TOPICS = [0, 0, 0, 1, 1, 2]
ENTROPY = [6.0, 9, 4, 2, 5, 8]
SECONDS = [2.0, 18, 4, 1, 2, 20]


# The highest entropy of the words x, y and z. With masses 32, 32 and 1, and one label for y, their
# weights are 16, 8 and 1, and the values per second are A 8, B 1.3, C 4, D 1.5, E 3 and F 0.05.
WORDS = [[1, 0, 0], [1, 1, 0], [1, 0, 0], [0, 0, 1.5], [0, 0.75, 0], [0, 0, 1]]


def order(strategy, served=(), in_hand=(0, 0, 0)):
    lottery = np.array([3, 5, 1, 0, 4, 2], dtype=np.uint64)
    words = WordDoubts(csr_matrix(WORDS), *np.array([[32.0, 32, 1], [0, 1, 0], in_hand]))
    served = np.array(served, dtype=int)
    pool = Candidates(
        *map(np.array, (ENTROPY, SECONDS, TOPICS)), lottery, served, lambda: words, per_second=True
    )
    return "".join("ABCDEF"[place] for place in STRATEGIES[strategy].rank(pool))


@pytest.mark.parametrize(
    ("strategy", "expected"),
    [
        ("cost-cause", "EAF" + "DC" + "B"),  # laps of topics 1, 0, 2
        ("cause", "FBE" + "AD" + "C"),  # laps of topics 2, 0, 1
        ("coverage", "AEDCBF"),  # once A has covered x, C is worth 0.8 and B 0.6
        ("entropy", "BFAECD"),
        ("closest-init-pa", "AEDCBF"),  # per second
        ("random", "DCFAEB"),
    ],
)
def test_the_order_matches_an_example_worked_out_by_hand(strategy, expected):
    assert order(strategy) == expected


def test_a_topic_already_served_in_this_batch_sits_out_a_lap():
    assert order("cost-cause", served=[1]) == "AF" + "EC" + "DB"


def test_words_of_a_task_in_hand_count_as_covered():
    assert order("coverage", in_hand=(1, 0, 0)) == "EADCBF"


@pytest.mark.parametrize("strategy", STRATEGIES.values(), ids=STRATEGIES)
@given(
    st.lists(st.tuples(st.floats(0, 50), st.integers(0, 5), st.floats(0.5, 500)), max_size=80),
    st.lists(st.integers(0, 7), max_size=5),
)
def test_every_strategy_orders_each_candidate_once_and_repeatably(strategy, tasks, served):
    entropy, topics, seconds = np.array(tasks).reshape(-1, 3).T
    lottery = np.arange(len(tasks), dtype=np.uint64)[::-1]
    by_word = csr_matrix((entropy, (np.arange(len(tasks)), topics)), shape=(len(tasks), 6))
    words = WordDoubts(by_word, np.bincount(topics.astype(int), entropy, 6), *np.zeros((2, 6)))
    served = np.array(served, dtype=int)
    pool = Candidates(entropy, seconds, topics.astype(int), lottery, served, lambda: words)
    ranked = strategy.rank(pool).tolist()
    assert sorted(ranked) == list(range(len(tasks)))
    assert strategy.rank(pool).tolist() == ranked
