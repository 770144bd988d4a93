"""Models trained on generated sentences, saved and loaded again."""

import json
import shutil
from dataclasses import asdict

import huggingface_hub
import numpy as np
import pytest
import spacy

from labelthrift.core.questions import TaskType
from labelthrift.learners.inference import Predictions
from labelthrift.model import LabelthriftError, load
from labelthrift.model.card import Provenance
from labelthrift.model.exported import save
from labelthrift.model.trained import ProjectModel
from tests.support.frozen import FROZEN
from tests.support.team import extents, sample_team

TEXT = "Started aspirin for chest pain."


@pytest.mark.parametrize("encoded", [False, True], ids=["sparse", "encoded"])
@pytest.mark.parametrize("job", TaskType)
def test_a_loaded_model_predicts_what_the_live_one_does(job, encoded, tmp_path, monkeypatch):
    team = sample_team(job, 100, encoded, labelled=70, warm_up=60)
    team.run_round()
    live = ProjectModel.of(team.learned.models, team.schema, team.pool)
    save(live, tmp_path, Provenance(), ())
    monkeypatch.setattr(
        huggingface_hub, "hf_hub_download", None
    )  # as on a machine without a network
    assert json.loads((tmp_path / "model.json").read_text())["format"] == 4
    texts = [each.text for each in team.sentences]
    predicted = load(tmp_path).predict(texts, [extents(each.spans) for each in team.sentences])
    ours = Predictions(live.models, team.pool)
    for each, own, confidence in zip(predicted, ours.answers(), ours.confidence(), strict=True):
        found = [(((it.start, it.end),), it.label) for it in each.spans]
        found += [(it.about, it.label) for it in each.answers]
        assert (found, each.confidence) == ([(it.about, it.label) for it in own], confidence)
    assert any(each.spans or each.answers for each in predicted)
    if job.spans_per_instance:
        with pytest.raises(LabelthriftError, match="needs `given`"):
            load(tmp_path).predict(texts)


def test_a_model_of_format_1_still_gives_its_answers():
    (prediction,) = load(FROZEN / "model-1").predict([TEXT])
    expected = json.loads((FROZEN / "model-1-answer.json").read_text())
    assert [[each.start, each.end, each.label] for each in prediction.spans] == expected["spans"]
    assert prediction.confidence == pytest.approx(expected["confidence"])


def test_the_spacy_component_sets_the_entities():
    nlp = spacy.blank("en")
    nlp.add_pipe("labelthrift_spans", config={"path": str(FROZEN / "model-1")})
    assert [(each.text, each.label_) for each in nlp(TEXT).ents] == [
        ("chest pain", "problem"),
    ]
    assert nlp("").ents == ()


def test_loading_runs_no_pickle(tmp_path):
    class Planted:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    folder = shutil.copytree(FROZEN / "model-1", tmp_path / "model")
    arrays = dict(np.load(folder / "weights.npz"))
    np.savez(folder / "weights.npz", **arrays | {"tags": np.array([Planted()])})
    with pytest.raises(LabelthriftError, match="not a whole exported model"):
        load(folder)
    assert not (tmp_path / "ran").exists()


def test_a_later_format_and_a_wrong_folder_are_named(tmp_path):
    with pytest.raises(LabelthriftError, match=r"model\.json"):
        load(tmp_path)
    about = json.loads((FROZEN / "model-1" / "model.json").read_text())
    (tmp_path / "model.json").write_text(json.dumps(about | {"format": 99}))
    with pytest.raises(LabelthriftError, match="newer labelthrift"):
        load(tmp_path)


@pytest.mark.parametrize("job", TaskType)
@pytest.mark.parametrize("number", [1, 2, 3, 4])
def test_a_released_model_of_each_job_gives_the_same_predictions(number, job):
    folder = FROZEN / f"model-{number}-{job}"
    then = json.loads((folder / "expected.json").read_text())
    now = load(folder).predict(then["texts"], then["given"])
    assert any(each.spans or each.answers for each in now)
    for old, new in zip(then["predictions"], now, strict=True):
        confidence = pytest.approx(old["confidence"], abs=1e-6)
        assert json.loads(json.dumps(asdict(new))) == old | {"confidence": confidence}


def test_a_model_is_never_run_on_another_version_of_the_features(tmp_path):
    folder = shutil.copytree(FROZEN / "model-1", tmp_path / "model")
    about = json.loads((folder / "model.json").read_text())
    (folder / "model.json").write_text(json.dumps(about | {"features_version": 0}))
    with pytest.raises(LabelthriftError, match="version 0 of the features"):
        load(folder)
