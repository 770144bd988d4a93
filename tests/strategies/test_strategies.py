import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_matrix

from labelthrift.strategies.protocol import Candidates, Units
from labelthrift.strategies.registry import STRATEGIES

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


# How far each task reaches the units x, y and z, which are worth 16, 8 and 1. The values per second
# are A 8, B 1.3, C 4, D 1.5, E 3 and F 0.05.
REACH = [[1, 0, 0], [1, 1, 0], [1, 0, 0], [0, 0, 1.5], [0, 0.75, 0], [0, 0, 1]]


def candidates(entropy, seconds, topics, lottery, served, reach, worth):
    units = Units(csr_matrix(reach), np.array(worth, dtype=float), lambda reach: 0.2)
    arrays = *map(np.array, (entropy, seconds)), np.array(topics, dtype=int)
    lazy = lambda: arrays[0], lambda: 1 / (1 + arrays[0]), lambda: [units]
    return Candidates(*arrays, np.array(lottery, np.uint64), np.array(served, int), *lazy, True)


def order(strategy, served=()):
    tasks = candidates(ENTROPY, SECONDS, TOPICS, [3, 5, 1, 0, 4, 2], served, REACH, [16, 8, 1])
    return "".join("ABCDEF"[place] for place in STRATEGIES[strategy].rank(tasks))


@pytest.mark.parametrize(
    ("strategy", "expected"),
    [
        ("cost-cause", "EAF" + "DC" + "B"),  # laps of topics 1, 0, 2
        ("cause", "FBE" + "AD" + "C"),  # laps of topics 2, 0, 1
        ("coverage", "AEDCBF"),  # once A has covered x, C is worth 0.8 and B 0.6
        ("entropy", "BFAECD"),
        ("margin", "BFAECD"),
        ("closest-init-pa", "AEDCBF"),  # per second
        ("random", "DCFAEB"),
    ],
)
def test_the_order_matches_an_example_worked_out_by_hand(strategy, expected):
    assert order(strategy) == expected


def test_a_topic_already_served_in_this_batch_sits_out_a_lap():
    assert order("cost-cause", served=[1]) == "AF" + "EC" + "DB"


@pytest.mark.parametrize("strategy", STRATEGIES.values(), ids=STRATEGIES)
@given(
    st.lists(st.tuples(st.floats(0, 50), st.integers(0, 5), st.floats(0.5, 500)), max_size=80),
    st.lists(st.integers(0, 7), max_size=5),
)
def test_every_strategy_orders_each_candidate_once_and_repeatably(strategy, tasks, served):
    entropy, topics, seconds = np.array(tasks).reshape(-1, 3).T
    lottery = np.arange(len(tasks), dtype=np.uint64)[::-1]
    by_word = csr_matrix((entropy, (np.arange(len(tasks)), topics)), shape=(len(tasks), 6))
    pool = candidates(entropy, seconds, topics, lottery, served, by_word, np.ones(6))
    ranked = strategy.rank(pool).tolist()
    assert sorted(ranked) == list(range(len(tasks)))
    assert strategy.rank(pool).tolist() == ranked
