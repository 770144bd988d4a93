"""The public corpora, each read and indexed once."""

from pathlib import Path

from labelthrift.core.values import Job
from labelthrift.offline.files.reader import read_dataset
from labelthrift.offline.simulation.scenario import Question, Scenario

NER = ("bc5cdr", "ncbi-disease", "jnlpba")
TIMED = {"sciner": "en", "leoka": "en", "dutch-events": "nl"}  # with their languages


class Corpora:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._built: dict[tuple[object, ...], Scenario] = {}

    def ner(self, name: str, job: Job = Job.SPANS, **question: bool) -> Scenario:
        files = f"ner/{name}/train.conll", f"ner/{name}/test.conll"
        return self._scenario(*files, job, Question(**question))

    def ohsumed(self, binary: bool = False) -> Scenario:
        files = "ohsumed/train.jsonl", "ohsumed/test.jsonl"
        return self._scenario(*files, Job.CHOICES, Question(binary=binary))

    def aimed(self, whole_tasks: bool = False) -> Scenario:
        question = Question(folds=10, whole_tasks=whole_tasks)
        return self._scenario("aimed/aimed.jsonl", None, Job.RELATIONS, question)

    def timed(self, name: str) -> Scenario:
        question = Question(language=TIMED[name])
        return self._scenario(f"timed/{name}.json", None, Job.SPANS, question)

    def _scenario(self, train: str, test: str | None, job: Job, question: Question) -> Scenario:
        key = train, job, question
        if key not in self._built:
            tested = read_dataset(self.folder / test, job) if test else None
            self._built[key] = Scenario.build(
                read_dataset(self.folder / train, job), tested, question
            )
        return self._built[key]
