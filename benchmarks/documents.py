"""The strategies on long texts."""

from benchmarks import pools
from benchmarks.corpora import NER, Corpora
from benchmarks.strategies import BY_THE_CLOCK, as_table, compared
from labelthrift.core.questions import TaskType
from labelthrift.features.sizes import FEWEST_TASKS
from labelthrift.files.dataset import Dataset, asking, untimed
from labelthrift.files.reader import read_dataset
from labelthrift.simulation.comparison import Plan
from labelthrift.simulation.replay import Pace
from labelthrift.simulation.scenario import Scenario, Setup

SENTENCES_PER_TASK, MINUTES, SEEDS = 20, 240, 6


def measure(corpora: Corpora) -> str:
    plan, results = Plan(BY_THE_CLOCK, SEEDS, Pace(FEWEST_TASKS, seconds=60 * MINUTES)), {}
    for name in NER:
        joined = pools.documents(pools.sentences(corpora, f"{name}/train"), SENTENCES_PER_TASK)
        train = Dataset(
            asking(TaskType.SPANS),
            {task: each.text for task, each in enumerate(joined)},
            [untimed(task, each.spans) for task, each in enumerate(joined)],
        )
        test = read_dataset(corpora.folder / f"ner/{name}/test.conll")
        results[name] = compared(f"documents {name}", Scenario.build(train, test, Setup()), plan)
    return as_table(results)
