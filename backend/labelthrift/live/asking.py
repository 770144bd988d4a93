"""Choose the texts that the LLM is asked about next, and the examples that go with each."""

import time
from collections.abc import Iterator, Sequence, Set
from operator import attrgetter

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from labelthrift.core.questions import Question
from labelthrift.core.thresholds import FEWEST_SCORED
from labelthrift.core.values import Answer, Task
from labelthrift.engine.round import Round
from labelthrift.labelstudio.api.projects import RemoteProject
from labelthrift.labelstudio.config_tags import tags_of
from labelthrift.live.state import ProjectState
from labelthrift.llm.prompt import EXAMPLES, Prompt
from labelthrift.selection.controls import control_order
from labelthrift.selection.ranker import Ranker
from labelthrift.training.folds import groups_of

# People's latest so many tasks are asked about, to learn how far the LLM can be trusted.
LATEST_LABELLED = 100
# Examples are looked for among their latest so many.
LATEST_EXAMPLES = 2000


def prompt_of(remote: RemoteProject, questions: Sequence[Question]) -> Prompt:
    return Prompt.of(questions, tags_of(remote.label_config, remote.id), remote.instructions)


class Asking:
    def __init__(self, state: ProjectState, retired: Set[int]) -> None:
        """Gather people's labels that may serve as examples.

        No control does, since the LLM would pass its labels on to the model that it then scores.
        Nor do the `retired` passages, which are no longer in their documents.
        """
        self._state = state
        self._pool = pool = state.pool()
        self._round = Round(
            pool, state.usable(pool), state.settings, state.store.progress().state, time.time()
        )
        work = self._round.work
        latest = sorted(
            (work.submitted[place] for place in work.examples.values()), key=attrgetter("id")
        )
        self._labelled = [judgement.task_id for judgement in latest]
        withheld = {*self._round.state.controls, *retired}
        self._examples = {
            judgement.task_id: judgement.marks
            for judgement in latest[-LATEST_EXAMPLES:]
            if judgement.task_id not in withheld
        }
        self._texts = {task.id: task.text for task in state.tasks(self._examples)}
        self._groups = groups_of(pool, work.labelled_rows)
        self._vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 4))
        if self._texts:
            self._vectors = self._vectorizer.fit_transform(self._texts.values())

    def in_order(self) -> Iterator[int]:
        """Yield the tasks, the most useful first: controls, people's work, and then the order's."""
        state = self._state
        this_round = self._round
        task_ids = self._pool.index.task_ids
        at_random = control_order(task_ids[~self._pool.is_earlier], state.settings.seed)
        yield from this_round.state.controls
        yield from at_random[
            : max(FEWEST_SCORED, round(state.settings.control_share * state.options.llm_limit))
        ]
        yield from this_round.state.queued
        yield from self._labelled[-LATEST_LABELLED:]
        stored = state.stored
        if stored and stored.fit.model_kind == state.model_kind:
            yield from Ranker(
                self._pool, this_round.activity, stored.learned(), state.settings, this_round.state
            )([], [])
        yield from at_random

    def examples_for(self, task: Task) -> list[tuple[str, Sequence[Answer]]]:
        """Find the labelled texts outside its group that are most like it, the closest last."""
        if not self._texts:
            return []
        ids = np.fromiter(self._texts, np.int64)
        likeness = (self._vectors @ self._vectorizer.transform([task.text]).T).toarray().ravel()
        is_apart = self._groups[self._pool.rows(ids)] != self._groups[self._pool.rows([task.id])]
        chosen = ids[is_apart][likeness[is_apart].argsort()[-EXAMPLES:]].tolist()
        return [(self._texts[example], self._examples[example]) for example in chosen]
