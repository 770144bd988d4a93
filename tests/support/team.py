"""Simulated annotators who follow the queues of the pure round."""

from dataclasses import replace
from functools import cache

import numpy as np

from labelthrift.core import bio
from labelthrift.core.questions import Question, TaskType
from labelthrift.core.values import Answer, Judgement, Span, Task
from labelthrift.demo.samples import SAMPLES
from labelthrift.demo.sentences import LABELS
from labelthrift.encoders.encoder import load_encoder
from labelthrift.encoders.pinning import pin
from labelthrift.engine.round import Round, run_round
from labelthrift.features.pool import Pool
from labelthrift.features.recipe import Recipe
from labelthrift.labelstudio.config import parse_config
from labelthrift.learners.inference import Predictions
from labelthrift.strategies.registry import PAPERS
from labelthrift.training.settings import RoundSettings
from labelthrift.training.state import DEFAULT_STREAM, Classes, RoundState

SMALL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


def pool_of(sentences, job):
    """A task's id is its position among the sentences."""
    tasks = [
        Task(place, each.text, extents(each.spans) if job.spans_per_instance else ())
        for place, each in enumerate(sentences)
    ]
    return Pool.build(tasks, Recipe(job))


def extents(spans):
    return tuple((span.start, span.end) for span in spans)


def true_answers(sentence, job):
    if job is TaskType.TYPING:
        return tuple(Answer(extents([span]), span.label) for span in sentence.spans)
    if job is TaskType.RELATIONS:
        return tuple(Answer(extents(pair), "concerns") for pair in sentence.links)
    return (Answer((), sentence.specialty),) if job is TaskType.CHOICES else ()


class Team:
    def __init__(self, pool, sentences, labelled=0, labels=LABELS, exclusive=False, **settings):
        self.pool = pool
        self.sentences = sentences
        question = Question(settings.pop("job", TaskType.SPANS), labels, exclusive)
        self.settings = RoundSettings((question,), **{"strategy": PAPERS} | settings)
        self.state = RoundState()
        self.annotations = []
        self.now = 1_000_000.0
        for task in range(labelled):
            self.submit(task)

    @property
    def question(self):
        return self.settings.questions[0]

    @property
    def model(self):
        return model_of(self.learned)

    @property
    def classes(self):
        return self.state.classes.get(self.question.key, Classes())

    @property
    def stopping(self):
        return self.state.stopping_of(self.question)

    def submit(self, task, annotator=1, **fields):
        sentence = self.sentences[task]
        seconds = 2.0 + len(sentence.text.split())
        self.now += seconds
        number = len(self.annotations) + 1
        usual = Judgement(number, task, annotator, sentence.spans, seconds, self.now)
        true = true_answers(sentence, self.settings.job)
        known = tuple(each for each in true if each.label in self.question.labels)
        self.annotations.append(replace(usual, **{"answers": known} | fields))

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
        asked = {name: settings.pop(name) for name in vars(self.question) if name in settings}
        questions = (replace(self.question, **asked),)
        self.settings = replace(self.settings, questions=questions, **settings)

    def rank(self, learned):
        this_round = Round(self.pool, self.annotations, self.settings, self.state, self.now)
        self.state = this_round.with_queues(learned)

    def queue(self, owner=DEFAULT_STREAM):
        finished = {each.task_id for each in self.annotations}
        return [task for task in self.state.queues[owner].tasks if task not in finished]


def spans_in(tags, starts, ends, labels):
    found = bio.entities(tags, np.zeros(len(tags), dtype=int))
    return [Span(starts[first], ends[last], labels[label]) for _, label, first, last in found]


def learn(pool, annotations, settings, start=()):
    return Round(pool, annotations, settings, RoundState(), 0).learn(start)


def model_of(learned):
    return learned.models[0].model if learned.models else None


def spans_found(learned, tasks):
    found = Predictions(learned.models, tasks).answers()
    return [[Span(*each.about[0], each.label) for each in own] for own in found]


def sample_team(job, size, encoded=False, labelled=0, **settings):
    """On the demo's project of this job. Its question has no name, like the sentences' spans."""
    sentences, schema = SAMPLES[job].sentences(size), parse_config(SAMPLES[job].config, 1)
    (tag,), pool = schema.tags, pool_of(sentences, job)
    question = replace(tag.question, name="")
    if encoded:
        texts = [each.text for each in sentences]
        pool = load_encoder(small_encoder()).added_to(pool, texts, question.descriptions)
    team = Team(pool, sentences, labelled, question.labels, job=job, **settings)
    team.switch(**vars(question))
    team.schema = replace(schema, tags=(replace(tag, question=question),))
    return team


@cache
def small_encoder():
    """It is downloaded once."""
    return pin(SMALL_ENCODER)


def unnamed(marks):
    """Without the name of their question, like the generated sentences' spans."""
    return tuple(replace(each, question="") for each in marks)
