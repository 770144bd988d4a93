"""Scoring an exported model on a file. All labels are generated."""

import csv
import json
from dataclasses import replace
from types import SimpleNamespace

import pytest
from sklearn.metrics import precision_recall_fscore_support

from labelthrift.core.errors import LabelthriftError
from labelthrift.core.questions import Question, TaskType
from labelthrift.core.values import Answer, Task
from labelthrift.evaluation.scoring import Scores
from labelthrift.model import load
from labelthrift.model.card import Provenance
from labelthrift.model.exported import save
from labelthrift.model.trained import ProjectModel
from labelthrift.simulation import evaluation
from labelthrift.simulation.evaluation import evaluate
from tests.support.labelled_files import write_jsonl
from tests.support.team import sample_team


def exported(job, folder):
    team = sample_team(job, 160, labelled=70, warm_up=60)
    team.run_round()
    trained_on = [Task(0, each.text) for each in team.sentences[:70]]
    save(
        ProjectModel.of(team.learned.models, team.schema, team.pool),
        folder,
        Provenance(),
        trained_on,
    )
    return team.sentences[60:]


def evaluated(folder, file):
    return evaluate(folder, file, None, None, lambda *_: None)


def test_classes_get_the_figures_of_scikit_learn_from_a_file_as_people_save_it(tmp_path):
    sentences = exported(TaskType.CHOICES, folder := tmp_path / "model")
    with (tmp_path / "test.csv").open("w", encoding="utf-8-sig", newline="") as file:
        rows = [(each.text, each.specialty.upper()) for each in sentences]
        csv.writer(file, delimiter=";").writerows([("Text", "Label"), *rows])
    found = evaluated(folder, tmp_path / "test.csv")
    true = [each.specialty for each in sentences]
    given = [each.answers[0].label for each in load(folder).predict([it.text for it in sentences])]
    precision, recall, f1, _ = precision_recall_fscore_support(true, given, average="micro")
    scores = found.scores
    assert (scores.precision, scores.recall, scores.f1.value) == pytest.approx(
        (precision, recall, f1)
    )
    by_label = precision_recall_fscore_support(true, given, zero_division=0)[2]
    assert [each.f1.value for each in scores.labels] == pytest.approx(by_label)
    assert (found.texts, found.trained_on) == (100, 10)
    assert 0 < f1 < 1


@pytest.mark.parametrize("job", [TaskType.SPANS, TaskType.TYPING, TaskType.RELATIONS])
def test_every_other_kind_is_scored_and_a_file_of_another_kind_is_refused(job, tmp_path):
    sentences = exported(job, folder := tmp_path / "model")
    assert evaluated(folder, write_jsonl(tmp_path / "test", sentences)).scores.f1.value > 0.5
    with pytest.raises(LabelthriftError, match="has none of the model's labels"):
        evaluated(folder, write_jsonl(tmp_path / "classes", sentences, choices=True))


def test_a_span_counts_only_with_both_ends_and_its_label_but_spaces_do_not_matter():
    def spans(*triples):
        return {Answer(((start, end),), label) for start, end, label in triples}

    given = spans((0, 4, "A"), (5, 9, "A"), (10, 12, "B"), (20, 22, "B"))
    scores = Scores.of(
        ["abc  defg hi        jk"], [given], [spans((0, 3, "A"), (5, 8, "A"), (10, 12, "A"))]
    )
    assert (scores.precision, scores.recall, scores.f1.value) == pytest.approx(
        (1 / 3, 1 / 4, 2 / 7)
    )
    assert {(it.given, it.predicted) for it in scores.confusions} == {
        ("A", "A"),
        ("B", "A"),
        ("B", None),
    }


CLASSES = Question(TaskType.CHOICES, ("A", "B"), name="topic", shown_names=(("Alpha", "A"),))
SPANS = Question(TaskType.SPANS, ("Side effect", "Drug"), name="label")
BOTH = [Answer((), "A"), Answer((), "B")]
RASH = [Answer(((2, 6),), "Side effect")]


def ours(question, answers):
    named = [
        {"control": question.name, "label": it.label, "offsets": [*sum(it.about, ())]}
        for it in answers
    ]
    row = {"text": "A rash", "answers": named, "answered": [question.name]}
    return json.dumps(row | {"tokens": ["A", "rash"], "ner_tags": ["O", "B-Side effect"]})


@pytest.mark.parametrize(
    ("question", "answers", "content"),
    [
        (CLASSES, BOTH, ours(CLASSES, BOTH)),
        (SPANS, RASH, ours(SPANS, RASH)),
        (CLASSES, BOTH, '{"text": "A rash", "topic": ["a", "B"]}'),
        (replace(CLASSES, name="label"), BOTH[:1], '{"text": "A rash", "label": "Alpha"}'),
        (CLASSES, BOTH, 'text,label\nA rash,"A,B"\nAn itch,"B, A"\n'),
        (SPANS, RASH, "A O\nrash B-Side_effect\n\nA O\nitch B-Side_effect\n"),
        (
            CLASSES,
            BOTH,
            '{"text": "A rash", "label": "A", "answer": "accept"}\n'
            '{"text": "An itch", "label": "B", "answer": "accept"}',
        ),
    ],
)
def test_right_answers_score_1_however_the_file_spells_them(
    question, answers, content, tmp_path, monkeypatch
):
    """No real model is sure to be right, so these answers stand in for one."""
    named = [replace(each, question=question.name) for each in answers]
    schema = SimpleNamespace(questions=(question,), sources=())
    model = SimpleNamespace(schema=schema, answers=lambda tasks: [named] * len(tasks))
    monkeypatch.setattr(evaluation, "load_runnable", lambda _: model)
    (file := tmp_path / "test").write_text(content)
    assert evaluated(tmp_path, file).scores.f1.value == 1


def test_an_unknown_control_is_refused_with_the_names_that_would_do(tmp_path):
    sentences = exported(TaskType.SPANS, folder := tmp_path / "model")
    file = write_jsonl(tmp_path / "test", sentences)
    with pytest.raises(LabelthriftError, match=rf'no "nope".*{load(folder).controls[0]}'):
        evaluate(folder, file, "nope", None, lambda *_: None)
