from hypothesis import given
from hypothesis import strategies as st

from labelthrift.live.scores import (
    DEFAULT_BAND,
    PERSONAL_BANDS,
    RETIRED,
    assign,
    queue_in,
    ticks_of,
)

QUEUES = st.lists(st.integers(1, 15), unique=True)


@given(st.lists(QUEUES, max_size=6), st.sampled_from([0, 1, 89]), st.sampled_from([0, 5000, -1]))
def test_scores_always_give_the_queue_back_even_at_the_edge_of_a_band(queues, band, start):
    published = {1: ticks_of(band)[start], 2: RETIRED, 3: ticks_of(40)[0]}
    for queue in queues:
        published = assign(queue, band, published, waiting={1, 2, 3, 4})
        assert queue_in(ticks_of(band), published) == tuple(queue)
        assert len(set(published.values())) == len(queue)


def test_a_new_head_and_a_longer_tail_leave_the_rest_untouched():
    old = assign(range(100, 150), DEFAULT_BAND, {})
    new = assign([1, 2, *range(103, 150), 3, 4], DEFAULT_BAND, old)
    assert {task for task in new if new[task] != old.get(task)} == {1, 2, 3, 4}


def test_a_new_head_goes_in_behind_waiting_controls_without_moving_them():
    controls = range(200, 221)
    old = assign([*controls[:-1], *range(100, 150)], DEFAULT_BAND, {}, controls)
    new = assign([*controls[1:], 1, 2, *range(100, 150)], DEFAULT_BAND, old, controls)
    assert {task for task in new if new[task] != old.get(task)} == {1, 2, controls[-1]}


def test_bands_are_disjoint_and_lie_between_the_default_stream_and_the_retired():
    bands = [ticks_of(band) for band in (DEFAULT_BAND, *PERSONAL_BANDS)]
    edges = [edge for band in bands for edge in (band[0], band[-1])] + [RETIRED]
    assert edges == sorted(set(edges))
