"""The loop in a notebook. The labels are generated."""

import numpy as np
import pytest

from labelthrift.model import LabelthriftError, load
from labelthrift.notebook import Loop
from tests.support.docs import example


@pytest.mark.slow
def test_the_manuals_loop_runs_and_its_model_can_be_saved(sentences, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    answers = {each.text: each.specialty for each in sentences[:300] if each.specialty}
    own = {"texts": [*answers], "classes": sorted({*answers.values()}), "ask_somebody": answers.get}
    exec(example("simulation.md", "Loop"), own)
    assert len(own["labelled"]) == 100
    found = load("model").predict(answers)
    assert np.mean([it.answers[0].label for it in found] == np.array([*answers.values()])) > 0.7
    assert own["turn"].model.predict(answers) == found


def test_spans_start_at_random_and_seconds_change_the_order(sentences):
    texts, orders = ["", *(each.text for each in sentences[1:200])], []
    for seconds_of in (len, lambda _: 10):
        loop = Loop(texts, ["problem", "test", "treatment"], "spans", encoder="none", language="xx")
        first = loop.turn(count=30)
        assert first.model is None
        labelled = {
            at: [(it.start, it.end, it.label) for it in sentences[at].spans] for at in first.next
        }
        turn = loop.turn(labelled, {at: seconds_of(texts[at]) for at in labelled}, count=500)
        assert sorted([*turn.next, *labelled]) == list(range(1, 200))
        assert turn.model.predict([texts[first.next[0]]])[0].confidence > 0.5
        orders.append(np.mean([len(texts[at]) for at in turn.next[:20]]))
    assert orders[0] < orders[1]


@pytest.mark.parametrize(
    ("job", "labelled", "message"),
    [
        ("choices", {5: "a"}, "No text is at position 5"),
        ("choices", {0: "c"}, 'the label "c"'),
        ("spans", {0: [(2, 99, "a")]}, "has the span"),
        ("spans", {0: "a"}, "has the span"),
    ],
)
def test_a_mistake_is_explained(job, labelled, message):
    loop = Loop(["One text.", "Another."], ["a", "b"], job, encoder="none", language="xx")
    with pytest.raises(LabelthriftError, match=message):
        loop.turn(labelled)
    with pytest.raises(LabelthriftError, match="`strategy` cannot be best"):
        Loop(["One text."], ["a"], strategy="best")
