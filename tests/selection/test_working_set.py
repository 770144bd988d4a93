from labelthrift.selection.working_set import MOST_TOKENS, affordable_tokens, working_set


def test_a_slow_encoder_starts_with_three_minutes_of_text_and_gets_more_as_people_work():
    sizes = [affordable_tokens(500, annotated) for annotated in (0, 24, 25, 50, 100, 100_000)]
    assert sizes == [90_000, 90_000, 180_000, 360_000, 720_000, MOST_TOKENS]
    assert affordable_tokens(None, 0) == MOST_TOKENS


def test_needed_tasks_come_first_and_a_larger_set_holds_the_smaller(pool):
    small, large = (working_set(pool, 1, [7, 1400], [], tokens) for tokens in (2000, 4000))
    assert small[:2].tolist() == [7, 1400]
    assert 2000 <= pool.index.lengths[small].sum() < 2200
    assert large[: len(small)].tolist() == small.tolist()
