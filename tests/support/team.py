"""Simulated annotators who follow the queues of the pure round."""

from dataclasses import replace

from labelthrift.corpus.values import Annotation
from labelthrift.demo.sentences import LABELS
from labelthrift.queues.state import DEFAULT_STREAM, RoundState
from labelthrift.rounds import RoundSettings, rank, run_round


class Team:
    def __init__(self, pool, sentences, labelled=0, **settings):
        self.pool = pool
        self.sentences = sentences
        self.settings = RoundSettings(LABELS, **settings)
        self.state = RoundState()
        self.annotations = []
        self.now = 1_000_000.0
        for task in range(labelled):
            self.submit(task)

    def submit(self, task, annotator=1, **fields):
        seconds = 2.0 + len(self.sentences[task].text.split())
        self.now += seconds
        number = len(self.annotations) + 1
        usual = Annotation(number, task, annotator, self.sentences[task].spans, seconds, self.now)
        self.annotations.append(replace(usual, **fields))

    def run_round(self):
        self.learned, self.state = run_round(
            self.pool, self.annotations, self.settings, self.state, self.now
        )

    def rank(self, models):
        self.state = rank(self.pool, self.annotations, models, self.settings, self.state, self.now)

    def queue(self, owner=DEFAULT_STREAM):
        finished = {each.task_id for each in self.annotations}
        return [task for task in self.state.queues[owner].tasks if task not in finished]
