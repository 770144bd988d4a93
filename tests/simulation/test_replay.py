from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from labelthrift.core.questions import TaskType
from labelthrift.core.values import Span
from labelthrift.demo.samples import SAMPLES
from labelthrift.files.dataset import untimed
from labelthrift.files.reader import read_dataset
from labelthrift.selection.activity import Activity
from labelthrift.selection.controls import control_order
from labelthrift.selection.ranker import Ranker
from labelthrift.simulation import replay
from labelthrift.simulation.annotators import ANNOTATORS
from labelthrift.simulation.replay import Pace
from labelthrift.simulation.scenario import Scenario, Setup
from labelthrift.simulation.team import Team
from labelthrift.training.state import RoundState
from tests.support.labelled_files import exported, true_seconds, write_json, write_jsonl
from tests.support.team import learn, unnamed


@pytest.fixture(scope="module")
def scenario(sentences, tmp_path_factory):
    path = write_jsonl(tmp_path_factory.mktemp("files") / "spans.jsonl", sentences[:500])
    return Scenario.build(read_dataset(path, TaskType.SPANS), None, Setup(language="xx"))


def work_of(split, annotator="standard", seed=0):
    return ANNOTATORS[annotator].work(split, seed)


def run(scenario, pace, work=None, **settings):
    split = scenario.splits[0]
    own = replace(scenario.settings, least_depth=pace.depth, **settings)
    return replay.played(replay.Replay(split, own, work or work_of(split)), pace)


def ranking_after(scenario, tasks, strategy, in_hand=()):
    split, settings = scenario.splits[0], replace(scenario.settings, strategy=strategy)
    work = work_of(split)
    done = [replace(work[task], id=place, annotator=1) for place, task in enumerate(tasks, 1)]
    learned = learn(split.pool, done, settings)
    return list(
        Ranker(split.pool, Activity(done, 0), learned, settings, RoundState())([1], list(in_hand))
    )


@pytest.mark.parametrize(("strategy", "batch"), [("coverage", 20), ("cost-cause", 70)])
def test_each_batch_is_the_head_of_the_latest_ranking(scenario, strategy, batch):
    selected = run(scenario, Pace(batch, labels=3 * batch), strategy=strategy).selected
    assert selected[2 * batch :] == ranking_after(scenario, selected[: 2 * batch], strategy)[:batch]


def test_live_work_is_one_task_behind_the_model(scenario):
    result = run(scenario, Pace(live=True, labels=25), strategy="entropy")
    tasks = result.selected
    assert tasks[:21] == ranking_after(scenario, [], "random")[:21]
    assert tasks[24] == ranking_after(scenario, tasks[:23], "entropy", [tasks[23]])[0]
    assert [point.labels for point in result.curve] == [20, 25]


def test_controls_get_their_share(scenario):
    selected = run(scenario, Pace(labels=80), control_share=0.25).selected
    assert set(control_order(scenario.splits[0].pool.index.task_ids, 0)[:15]) <= set(selected)


def test_a_strategy_sees_nothing_of_the_tasks_that_it_has_not_had_labelled(scenario):
    honest = run(scenario, Pace(labels=60), strategy="coverage")
    work = {
        task: each if task in honest.selected[:40] else replace(each, spans=(), lead_time=999.0)
        for task, each in work_of(scenario.splits[0]).items()
    }
    assert run(scenario, Pace(labels=60), work, strategy="coverage").selected == honest.selected


def test_the_clock_adds_up_the_work_and_never_overruns(scenario):
    work, result = work_of(scenario.splits[0]), run(scenario, Pace(seconds=600))
    times = np.cumsum([work[task].lead_time for task in result.selected])
    assert [p.seconds for p in result.curve] == pytest.approx(
        [times[p.labels - 1] for p in result.curve]
    )
    assert 600 - max(each.lead_time for each in work.values()) < times[-1] <= result.seconds == 600
    assert result.curve[-1].labels == len(set(result.selected))


@pytest.mark.slow
def test_the_stop_is_the_first_point_with_advice_and_the_run_goes_on(tmp_path):
    path = write_jsonl(tmp_path / "spans.jsonl", SAMPLES[TaskType.TYPING].sentences(700))
    scenario = Scenario.build(read_dataset(path, TaskType.TYPING), None, Setup(language="xx"))
    result = run(scenario, Pace(labels=700))
    assert result.stop in result.curve[:-1]
    assert run(scenario, Pace(labels=result.stop.labels - 20)).stop is None


def test_the_standard_annotator_follows_the_formula_with_lognormal_noise(scenario):
    split = scenario.splits[0]
    formula = ANNOTATORS["standard"].seconds
    two_entities_of_three_words = untimed(0, [Span(0, 3, "x"), Span(4, 5, "x")])
    assert formula("a b c d e f g h i j", two_entities_of_three_words) == pytest.approx(12.9)
    noise = np.log(
        [it.lead_time / formula(split.texts[at], it) for at, it in work_of(split).items()]
    )
    assert (noise.mean(), noise.std()) == pytest.approx((0, 0.4), abs=0.05)
    assert work_of(split) == work_of(split) != work_of(split, seed=1)


def test_the_careless_annotator_misses_15_percent(scenario):
    split = scenario.splits[0]
    marked = sum(len(work.spans) for work in work_of(split, "careless").values())
    gold = sum(len(work.spans) for work in split.gold.values())
    assert marked / gold == pytest.approx(0.85, abs=0.04)


def test_the_team_errs_by_person_and_one_stops_reading(scenario):
    split, done = scenario.splits[0], []
    team = Team(ANNOTATORS["team"].team, split, seed=0)
    for gold in split.gold.values():
        done.append(team.answer(gold, done))

    def share_kept(work):
        true = [split.gold[each.task_id].spans for each in work]
        return sum(len({*a.spans} & {*b}) for a, b in zip(work, true, strict=True)) / sum(
            map(len, true)
        )

    own = {person: [each for each in done if each.annotator == person] for person in (1, 3, 4)}
    assert share_kept(own[1]) > 0.85 > 0.65 > share_kept(own[3])
    assert share_kept(own[4][:50]) > 0.75
    assert all(not each.spans and each.lead_time < 4 for each in own[4][50:130])
    assert len(own[4]) >= 130


def test_an_export_is_replayed_as_the_people_who_made_it(sentences, tmp_path):
    tasks = [exported(each, 10) for each in sentences[:60]]
    for task in tasks:
        task["annotations"].insert(0, {"completed_by": 2, "lead_time": 20, "result": []})
    dataset = read_dataset(write_json(tmp_path / "export.json", tasks))
    split = Scenario.build(dataset, None, Setup(language="xx")).splits[0]
    first, second = (work_of(split, "recorded", seed).values() for seed in (0, 1))
    assert len({each.annotator for each in first}) == 2
    assert {each.lead_time for each in first if each.spans} == {10}
    assert [each.annotator for each in first] != [each.annotator for each in second]


def test_folds_cover_the_file_and_keep_documents_whole(scenario):
    assert sorted(task for split in scenario.splits for task in split.test_gold) == list(range(500))
    for split in scenario.splits:
        assert not {task // 4 for task in split.gold} & {task // 4 for task in split.test_gold}


def test_pairs_are_numbered_through_the_whole_file_in_every_fold(tmp_path):
    sentences = SAMPLES[TaskType.RELATIONS].sentences(60)
    dataset = read_dataset(write_jsonl(tmp_path / "links.jsonl", sentences))
    pairs = [(each, pair) for each in sentences for pair in combinations(sorted(each.spans), 2)]
    for split in Scenario.build(dataset, None, Setup(folds=3)).splits:
        for position, annotation in split.gold.items():
            sentence, pair = pairs[position]
            assert (split.texts[position], annotation.spans) == (sentence.text, pair)
            assert bool(annotation.answers) == (set(pair) in map(set, sentence.links))


def test_an_export_keeps_its_times_except_outliers_and_gaps(sentences, tmp_path):
    tasks = [exported(each, true_seconds(each)) for each in sentences[:100]]
    tasks[3]["annotations"][0]["lead_time"] = 3 * 86400
    tasks[4]["annotations"][0]["lead_time"] = -1
    dataset = read_dataset(write_json(tmp_path / "export.json", tasks))
    scenario = Scenario.build(dataset, None, Setup(language="xx"))
    times = {at: it.lead_time for split in scenario.splits for at, it in split.gold.items()}
    ratios = [times[place] / true_seconds(sentences[place]) for place in range(100)]
    assert 1 < ratios[3] < 2
    assert ratios[4] == pytest.approx(1, abs=0.2)
    assert ratios[5:] == [1] * 95
    assert len(scenario.notes) == 2


def test_spaces_around_gold_spans_go_and_a_few_lead_times_are_not_replayed(sentences, tmp_path):
    padded = [
        replace(
            it,
            text=f"{it.text} ",
            spans=tuple(replace(s, end=s.end + (f"{it.text} "[s.end] == " ")) for s in it.spans),
        )
        for it in sentences[:20]
    ]
    assert [each.spans for each in padded] != [each.spans for each in sentences[:20]]
    tasks = [exported(each, 9 if place < 3 else -1) for place, each in enumerate(padded)]
    dataset = read_dataset(write_json(tmp_path / "export.json", tasks))
    scenario = Scenario.build(dataset, None, Setup(language="xx"))
    assert all(
        unnamed(it.spans) == sentences[at].spans for at, it in scenario.splits[0].gold.items()
    )
    assert not scenario.timed
    assert "no lead time" in scenario.notes[0]
