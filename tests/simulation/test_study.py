import numpy as np
import pytest

from labelthrift.files.reader import read_export
from labelthrift.simulation.cost_study import CostStudy
from tests.support.labelled_files import exported, true_seconds, write_json

SLOWNESS = {"quick": 1, "slow": 2}
LUNCHES = (10, 51, 90)


def cost_of(tasks, folder):
    return CostStudy(read_export(write_json(folder / "export.json", tasks)), "xx").cost()


@pytest.fixture(scope="module")
def cost(sentences, tmp_path_factory):
    """Simulated times for 200 tasks, three of them with a break, and 300 tasks to go."""
    noises = np.random.default_rng(0).lognormal(sigma=0.2, size=200)
    tasks = []
    for place, noise in enumerate(noises):
        name, sentence = list(SLOWNESS)[place % 2], sentences[place]
        seconds = true_seconds(sentence) * SLOWNESS[name] * noise + 3600 * (place in LUNCHES)
        tasks.append(exported(sentence, seconds, name, id=1000 + place))
    tasks += [exported(sentences[200], 5, was_cancelled=True), *map(exported, sentences[201:500])]
    return cost_of(tasks, tmp_path_factory.mktemp("cost"))


def test_the_pace_of_each_annotator_is_found(cost):
    quick, slow = cost["pace"]
    assert (cost["annotations"], cost["annotators"], cost["skips"]) == (200, 2, 1)
    assert (quick["id"], quick["annotations"]) == ("quick", 100)
    assert slow["relative_time"] / quick["relative_time"] == pytest.approx(2, rel=0.1)


def test_breaks_are_listed_first_and_left_out_of_the_clipped_hours(cost):
    assert {each["annotation"] for each in cost["outliers"][:3]} == {
        1000 + place for place in LUNCHES
    }
    assert cost["hours"] - cost["clipped_hours"] == pytest.approx(3, abs=0.05)


def test_the_share_of_the_entities_is_recovered(cost, sentences):
    shares = {each["feature"]: each["share"] for each in cost["drivers"]}
    marking = sum(4 * len(each.spans) for each in sentences[:200])
    true_share = marking / sum(map(true_seconds, sentences[:200]))
    assert shares["entities"] + shares["entity words"] == pytest.approx(true_share, abs=0.12)


def test_breaks_mislead_least_squares_and_not_the_robust_fit(cost):
    factors = cost["error_factor"]
    assert 1.1 < factors["robust"] < 1.35 < factors["median"] < factors["least-squares"]
    assert cost["error_factor_unlabelled"]["robust"] != factors["robust"]


def test_the_hours_of_the_unlabelled_rest_are_close_to_the_truth(cost, sentences):
    truth = 1.5 * sum(map(true_seconds, sentences[200:500])) / 3600
    assert cost["remaining"]["tasks"] == 300
    assert cost["remaining"]["hours"] == pytest.approx(truth, rel=0.1)


def test_too_few_tasks_give_no_error_factor_and_say_so(sentences, tmp_path):
    cost = cost_of([exported(each, 9) for each in sentences[:3]], tmp_path)
    assert cost["error_factor"] == {"median": None, "least-squares": None, "robust": None}
    assert "10 tasks" in cost["notes"][0]
