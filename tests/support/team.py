"""Simulated annotators who follow the queues of the pure round."""

from dataclasses import replace

from labelthrift.core.tokens import Tokenizer
from labelthrift.core.values import Annotation, Answer, Job, Task
from labelthrift.demo.sentences import LABELS
from labelthrift.engine.pool import Pool
from labelthrift.engine.queues.state import DEFAULT_STREAM, RoundState
from labelthrift.engine.round import rank, run_round
from labelthrift.engine.settings import RoundSettings


def pool_of(sentences, job):
    """A task's id is its position among the sentences."""
    tasks = [
        Task(place, each.text, extents(each.spans) if job.spans_per_instance else ())
        for place, each in enumerate(sentences)
    ]
    return Pool.build(tasks, Tokenizer(), job=job)


def extents(spans):
    return tuple((span.start, span.end) for span in spans)


def true_answers(sentence, job):
    if job is Job.TYPING:
        return tuple(Answer(extents([span]), span.label) for span in sentence.spans)
    if job is Job.RELATIONS:
        return tuple(Answer(extents(pair), "concerns") for pair in sentence.links)
    return (Answer((), sentence.specialty),) if job is Job.CHOICES else ()


class Team:
    def __init__(self, pool, sentences, labelled=0, labels=LABELS, **settings):
        self.pool = pool
        self.sentences = sentences
        self.settings = RoundSettings(labels, **settings)
        self.state = RoundState()
        self.annotations = []
        self.now = 1_000_000.0
        for task in range(labelled):
            self.submit(task)

    def submit(self, task, annotator=1, **fields):
        sentence = self.sentences[task]
        seconds = 2.0 + len(sentence.text.split())
        self.now += seconds
        number = len(self.annotations) + 1
        usual = Annotation(number, task, annotator, sentence.spans, seconds, self.now)
        answers = true_answers(sentence, self.settings.job)
        answers = tuple(each for each in answers if each.label in self.settings.labels)
        self.annotations.append(replace(usual, **{"answers": answers} | fields))

    def run_round(self):
        self.learned, self.state = run_round(
            self.pool, self.annotations, self.settings, self.state, self.now
        )

    def work(self, tasks, per_round=4, **fields):
        """Follow the default stream, and return the tasks that it served."""
        served = []
        self.run_round()
        while len(served) < tasks:
            for task in self.queue()[: min(per_round, tasks - len(served))]:
                self.submit(task, **fields)
                served.append(task)
            self.run_round()
        return served

    def switch(self, **settings):
        self.settings = replace(self.settings, **settings)

    def rank(self, models):
        self.state = rank(self.pool, self.annotations, models, self.settings, self.state, self.now)

    def queue(self, owner=DEFAULT_STREAM):
        finished = {each.task_id for each in self.annotations}
        return [task for task in self.state.queues[owner].tasks if task not in finished]
