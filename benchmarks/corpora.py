"""The public corpora, each read and indexed once."""

from pathlib import Path

from labelthrift.core.questions import TaskType
from labelthrift.files.reader import read_dataset
from labelthrift.simulation.scenario import Scenario, Setup

NER = ("bc5cdr", "ncbi-disease", "jnlpba")
TIMED = {"sciner": "en", "leoka": "en", "dutch-events": "nl"}  # with their languages
ENTITY_TAGS = {"leoka": "label", "dutch-events": "entities"}  # these exports have others too


class Corpora:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._built: dict[tuple[object, ...], Scenario] = {}

    def ner(self, name: str, job: TaskType = TaskType.SPANS, **setup: bool) -> Scenario:
        files = f"ner/{name}/train.conll", f"ner/{name}/test.conll"
        return self._scenario(*files, job, Setup(**setup))

    def ohsumed(self, binary: bool = False) -> Scenario:
        files = "ohsumed/train.jsonl", "ohsumed/test.jsonl"
        return self._scenario(*files, TaskType.CHOICES, Setup(binary=binary))

    def aimed(self, whole_tasks: bool = False) -> Scenario:
        setup = Setup(folds=10, whole_tasks=whole_tasks)
        return self._scenario("aimed/aimed.jsonl", None, TaskType.RELATIONS, setup)

    def timed(self, name: str) -> Scenario:
        setup = Setup(language=TIMED[name])
        return self._scenario(
            f"timed/{name}.json", None, TaskType.SPANS, setup, ENTITY_TAGS.get(name)
        )

    def _scenario(
        self, train: str, test: str | None, job: TaskType, setup: Setup, tag: str | None = None
    ) -> Scenario:
        key = train, job, setup
        if key not in self._built:
            tested = read_dataset(self.folder / test, job) if test else None
            self._built[key] = Scenario.build(
                read_dataset(self.folder / train, job, tag), tested, setup
            )
        return self._built[key]
