"""Whose labels count for a task. The judgements are generated."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from labelthrift.core.selections import WorkFilter
from labelthrift.core.values import Answer, Judgement, Source
from labelthrift.labels.decisions import Decisions, Review
from labelthrift.labels.resolve import Reason, resolve

LEAD = 9
TASK = 1


def work(*given):
    """Each is given as a person, their label and any further fields. They come a second apart."""
    return [
        Judgement(
            number,
            TASK,
            person,
            (),
            5,
            number,
            answers=(Answer((), label),),
            **{"updated_at": number} | dict(*fields),
        )
        for number, (person, label, *fields) in enumerate(given, 1)
    ]


def resolved(judgements, review=None, sureness=(), **filters):
    decisions = Decisions(
        **{
            name: WorkFilter.parse([str(word)]) for name, word in {"leads": LEAD, **filters}.items()
        },
        reviews={TASK: review} if review else {},
        sureness=dict(sureness),
    )
    return resolve(decisions.applied_to(judgements))[TASK]


def choice(number, after):
    return Review(chosen=number, chosen_submitted_at=number, chosen_after=after)


TRUTH = {"ground_truth": True}
TWO = work((1, "a"), (2, "b"))
CHECKED = work((1, "a"), (2, "b"), (LEAD, "c"))
CASES = {
    "the latest": (TWO, {}, "b", Reason.DISPUTED),
    "the likeliest": (TWO, {"sureness": {1: 0.9, 2: 0.1}}, "a", Reason.DISPUTED),
    "the majority": (work((1, "a"), (2, "a"), (3, "b")), {}, "a", Reason.DISPUTED),
    "one's own later work": (work((1, "a"), (1, "b")), {"sureness": {1: 1}}, "b", Reason.AGREED),
    "a lone truth": (work((1, "a", TRUTH), (2, "b")), {}, "a", Reason.GROUND_TRUTH),
    "not what is left out": (TWO, {"untrained": 2}, "a", Reason.AGREED),
    "a redo": (TWO, {"redo": 1, "sureness": {1: 1.0, 2: 0.0}}, "b", Reason.AGREED),
    "a redo of an import": (work((1, "a", TRUTH), (2, "b")), {"redo": 1}, "b", Reason.AGREED),
    "work before a redo": (TWO, {"redo": 2}, "a", Reason.AGREED),
    "a redo that is named too": (TWO, {"redo": "1970-01-01.."}, "b", Reason.TO_REDO),
    "no redo that is left out": (TWO, {"redo": 1, "untrained": 2}, "a", Reason.TO_REDO),
    "a redo by the button": (TWO, {"review": Review(redo_after=1)}, "b", Reason.AGREED),
    "a lead": (CHECKED, {"sureness": {1: 1.0, 3: 0.0}}, "c", Reason.LEAD),
    "a lead after a choice": (CHECKED, {"review": choice(1, after=2)}, "c", Reason.LEAD),
    "a choice after a lead": (CHECKED, {"review": choice(1, after=3)}, "a", Reason.MANAGER),
    "what was confirmed": (TWO, {"review": Review(confirmed_at=1.5)}, "a", Reason.MANAGER),
    "a lead's Update": (work((1, "a", {"editor": LEAD}), (2, "b")), {}, "a", Reason.LEAD),
}


@pytest.mark.parametrize(("judgements", "decided", "label", "reason"), CASES.values(), ids=CASES)
def test_what_counts(judgements, decided, label, reason):
    found = resolved(judgements, **decided)
    assert (found.counting.answers[0].label, found.reason) == (label, reason)


def test_work_that_was_redone_is_not_heard_even_beside_a_lead():
    assert [voice.annotator for voice in resolved(CHECKED, redo=1).heard] == [2, LEAD]


def test_a_script_that_saves_work_again_does_not_take_it_over():
    (saved,) = work((LEAD, "a", {"editor": 2}))
    assert resolved([saved]).counting.source is Source.LEAD
    corrected = resolved([replace(saved, uncorrected=((), ()))]).counting
    assert (corrected.owner, corrected.source) == (2, Source.TEAM)


@given(
    st.lists(st.tuples(st.sampled_from([1, 2, 3, LEAD]), st.sampled_from("ab")), min_size=1),
    st.dictionaries(st.integers(1, 6), st.floats(0, 1)),
    st.randoms(),
)
def test_no_estimate_and_no_order_of_reading_overrules_a_decision(given, sureness, chance):
    judgements = work(*given)
    chosen = chance.randint(1, len(given))
    shuffled = chance.sample(judgements, len(judgements))
    found = resolved(shuffled, sureness=sureness, redo=1)
    assert found == resolved(judgements, sureness=sureness, redo=1)
    assert found.heard[-1] is found.counting
    people = {person for person, _ in given}
    assert found.counting.by_lead == (LEAD in people)
    assert (found.counting.annotator == 1) == (people == {1})
    assert resolved(shuffled, choice(chosen, len(given)), sureness, redo=1).counting.id == chosen
