"""`simulate` and `cost`, as a script or a manager calls them."""

import json
import re
import sys

import pytest

from labelthrift.cli import terminal
from labelthrift.cli.main import main
from labelthrift.core.questions import TaskType
from labelthrift.demo.samples import SAMPLES
from tests.support.deployment import wait_for
from tests.support.documents import documents
from tests.support.labelled_files import exported, true_seconds, write_json, write_jsonl
from tests.support.team import SMALL_ENCODER

HOSTILE = "<script>[bold]x[/red]"


@pytest.fixture
def command(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, exit_code=0):
        monkeypatch.setattr(sys, "argv", ["labelthrift", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        printed = capsys.readouterr()
        assert ended.value.code == exit_code, printed.err
        return printed

    return run


@pytest.mark.parametrize("job", TaskType)
def test_each_job_is_simulated_repeatably_and_learns(command, tmp_path, job):
    sentences, choices = SAMPLES[job].sentences(400), job is TaskType.CHOICES
    write_jsonl(tmp_path / "train", sentences[:300], choices)
    write_jsonl(tmp_path / "test", sentences[300:], choices)
    strategy = "coverage" if job is TaskType.SPANS else "closest-init-pa"
    flags = f"--test test --job {job} --strategy {strategy} --seeds 2 --labels 130 --batch 40"
    flags += " --encoder none"
    arguments = "simulate", "train", *flags.split(), "--language", "xx", "--json"
    printed = command(*arguments)
    result = json.loads(printed.out)

    assert [(run["strategy"], run["seed"]) for run in result["runs"]] == [
        (strategy, 0),
        (strategy, 1),
    ]
    first, second = result["runs"]
    assert len(set(first["selected"])) == 130
    assert first["selected"] != second["selected"]
    assert [point["labels"] for point in first["curve"]] == [40, 80, 120, 130]
    summary = result["summary"][strategy]
    assert summary["final_f1"] == (first["curve"][-1]["f1"] + second["curve"][-1]["f1"]) / 2
    assert 0 < summary["alc"] < summary["final_f1"] <= 1
    assert summary["final_f1"] > 0.5
    assert "time_saved" in summary
    assert command(*arguments).out == printed.out


def test_a_log_gets_a_line_for_each_new_state_of_slow_work(capsys, monkeypatch):
    monkeypatch.setattr(terminal, "SECONDS_BETWEEN_LINES", 0.01)
    with terminal.progress("Starting", "Simulating") as advance:
        assert wait_for(lambda: capsys.readouterr().err, "a line") == "Starting\n"
        advance(1, 4)
        assert wait_for(lambda: capsys.readouterr().err, "a line") == "Simulating: 1/4\n"


def test_a_goal_costs_less_than_labelling_by_hand_unless_the_annotator_falls_short(
    command, tmp_path
):
    write_jsonl(tmp_path / "train", SAMPLES[TaskType.SPANS].sentences(200))
    arguments = (
        "simulate",
        "train",
        "--job",
        "spans",
        "--seeds",
        1,
        "--encoder",
        "none",
        "--language",
        "xx",
    )
    cost = json.loads(command(*arguments, "--corpus-f1", 0.9, "--json").out)
    assert (cost["tasks"], [*cost["hours"]]) == (200, ["random", "coverage"])
    assert 0 < max(cost["hours"].values()) < cost["hours_by_hand"] / 2
    assert "never" in command(*arguments, "--corpus-f1", "99%", "--annotator", "careless").out


def test_the_report_stands_alone_and_says_what_it_cannot_show(command, sentences, tmp_path):
    tasks = [exported(each, true_seconds(each)) for each in sentences[:100]]
    export = tmp_path / "<b>export.json"
    export.write_text(json.dumps(tasks).replace('"problem"', f'"{HOSTILE}"'))
    flags = "--strategy cost-cause --strategy coverage --seeds 2 --minutes 15 --language xx"
    flags += f" --encoder {SMALL_ENCODER}"
    printed = command("simulate", export, *flags.split(), "--report", "report.html")
    page = (tmp_path / "report.html").read_text()

    for text in (printed.out, page):
        assert "lead times" in text
        assert "too few seeds" in text
        assert "pool is too small" in text
        assert "Keep the default, coverage, for now" in text
    assert page.count("<svg") == 2
    assert '<th scope="row">cost-cause</th><td>0.' in page
    assert "&lt;b&gt;export.json" in page
    assert not re.search(r'<script|<b>|<link|src=|href="[^#]|url\([^#]', page)


@pytest.mark.slow
def test_one_label_can_be_the_positive_class_with_the_papers_features(command, tmp_path):
    sentences = SAMPLES[TaskType.CHOICES].sentences(400)
    write_jsonl(tmp_path / "train", sentences, choices=True)

    def runs(*flags):
        common = "--strategy closest-init-pa --folds 2 --seeds 1 --labels 100 --json"
        arguments = "simulate", "train", "--label", sentences[0].specialty, *common.split(), *flags
        return json.loads(command(*arguments).out)["runs"]

    binary = runs("--features", "binary")
    assert [run["fold"] for run in binary] == [0, 1]
    assert not set(binary[0]["selected"]) & set(binary[1]["selected"])
    assert binary[0]["selected"] != runs()[0]["selected"]


def test_cost_prints_json_or_a_summary_in_which_names_stay_text(command, sentences, tmp_path):
    tasks = [exported(each, true_seconds(each), HOSTILE) for each in sentences[:30]]
    write_json(tmp_path / "export.json", [*tasks, exported(sentences[30])])
    result = json.loads(command("cost", "export.json", "--language", "xx", "--json").out)
    assert (result["annotations"], result["annotators"]) == (30, 1)
    assert 1 <= result["error_factor"]["robust"] < result["error_factor"]["median"]
    text = command("cost", "export.json", "--language", "xx").out
    assert HOSTILE in text
    assert "will take about" in text


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ("simulate missing", "missing cannot be read"),
        ("simulate train --strategy off", "one of coverage, closest-init-pa"),
        ("simulate train --test train --folds 3", "either --test or --folds"),
        ("simulate train --minutes 5 --labels 5", "either --minutes or --labels"),
        ("simulate train --corpus-f1 0.9 --minutes 5", "either --corpus-f1 or --minutes"),
        ("simulate train --corpus-f1 1.5", "--corpus-f1 cannot be 1.5"),
        ("simulate train --minutes nan", "above 0"),
        ("simulate train --minutes 0.001", "Raise --minutes"),
        ("simulate train --control-share 2", "--control-share cannot be 2"),
        ("simulate train --job spans --label drug", "one of problem, test, treatment"),
        ("simulate train --job choices", "no labels for a choices job"),
        ("simulate train --features binary", "is for choices"),
        ("simulate train --folds 50", "too few to divide into 50"),
        ("simulate train --annotator recorded", "no lead times"),
        ("simulate train --report nowhere/report.html", "folder that exists"),
        ("simulate train --report train", "would overwrite"),
        ("cost train", "not a Label Studio export"),
    ],
)
def test_a_mistake_exits_with_2_and_advice(command, tmp_path, arguments, advice):
    write_jsonl(tmp_path / "train", SAMPLES[TaskType.RELATIONS].sentences(40))
    assert advice in command(*arguments.split(), exit_code=2).err


@pytest.mark.parametrize("job", [TaskType.SPANS, TaskType.TYPING])
def test_each_head_start_raises_the_simulated_curve(command, sentences, tmp_path, job):
    def with_prediction(sentence):
        task = exported(sentence, 5)
        return task | {"predictions": [7, {"model_version": "llm", **task["annotations"][0]}]}

    write_json(tmp_path / "train", list(map(with_prediction, sentences[:150])))
    write_jsonl(tmp_path / "old", sentences[140:300])
    terms = {f"{it.text[s.start : s.end]},{s.label}" for it in sentences[300:] for s in it.spans}
    (tmp_path / "terms").write_text("\n".join([*sorted(terms), "blue,colour"]))
    usual = f"simulate train --job {job} --strategy coverage --seeds 1 --labels 30 --batch 15 "
    usual += "--encoder none --language xx"

    def run(*flags):
        return json.loads(command(*usual.split(), "--json", *flags).out)

    plain = run()["summary"]["coverage"]["alc"]
    starts = [run(*it.split()) for it in ("--earlier old", "--terms terms", "--learn-from llm")]
    assert all(each["summary"]["coverage"]["alc"] > plain + 0.1 for each in starts)
    assert "left out wherever they are test texts too" in " ".join(starts[0]["notes"])
    assert '"colour" (1)' in " ".join(starts[1]["notes"])
    assert min(starts[0]["runs"][0]["selected"]) >= 0
    assert 'examples of "test"' in command(*usual.split(), "--focus", "TEST").out
    assert 'one of "llm"' in command(*usual.split(), "--learn-from", "gpt", exit_code=2).err


def test_passages_are_compared_with_whole_documents(command, tmp_path):
    write_jsonl(tmp_path / "train", documents(30))
    flags = [
        "--passages",
        "--strategy",
        "coverage",
        "--seeds",
        "1",
        "--encoder",
        "none",
        "--language",
        "xx",
    ]
    result = json.loads(command("simulate", "train", *flags, "--minutes", 15, "--json").out)
    (passages,), (whole,) = result["runs"], result["whole_documents"]["runs"]
    assert len(passages["selected"]) > 5 * len(whole["selected"])
    assert "cut 0 of" in str(result["notes"])
    printed = command("simulate", "train", *flags, "--corpus-f1", 0.8).out
    assert printed.index("As whole documents:") < printed.index("As passages:")
    write_jsonl(tmp_path / "classes", documents(30), True)
    assert "is for spans" in command("simulate", "classes", *flags, exit_code=2).err
