"""What the labelled tasks teach about one question, over all its facets."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from labelthrift.core.limits import MOST_LABELS_LEARNED
from labelthrift.core.questions import Question, TaskType
from labelthrift.core.repairs import Repair
from labelthrift.core.values import BoolArray, IntArray, Judgement
from labelthrift.features.pool import Pool
from labelthrift.features.time_features import edits_of, with_edits
from labelthrift.features.views import view_for
from labelthrift.learners.inference import DIRECTION, Fitted
from labelthrift.learners.protocol import Model, Refit
from labelthrift.learners.time_models.model import Timings
from labelthrift.people.rates import TeamRates
from labelthrift.training.classes import ClassTrainingSet
from labelthrift.training.error_rates import current_rates
from labelthrift.training.facets import answers_to, facets_of
from labelthrift.training.settings import RoundSettings
from labelthrift.training.spans import SpanTrainingSet
from labelthrift.training.state import Classes, RoundState
from labelthrift.training.training_set import Difference, TrainingSet
from labelthrift.training.with_evidence import fit_with_evidence
from labelthrift.training.work import Work


class QuestionTrainingSet:
    """Fits and scores the models of all facets of one question together.

    Its match counts have a column for each of `labels`.
    """

    def __init__(
        self,
        question: Question,
        facets: list[Question],
        pool: Pool,
        work: Work,
        settings: RoundSettings,
        state: RoundState,
    ) -> None:
        """Build a training set for each facet, and count what had to be repaired or left out."""
        self.question = question
        # Where the project has labelled an earlier text too, that one would flatter its F1.
        hashes = pool.index.copy_hashes
        rows = pool.rows(text.task_id for text in pool.earlier)
        earlier = list(compress(pool.earlier, ~np.isin(hashes[rows], hashes[work.rows])))
        taught = Work(pool, [*earlier, *work.submitted]) if earlier else work
        marked = (
            (row, span.as_answer)
            for row, place in taught.examples.items()
            for span in taught.submitted[place].spans
        )
        view = view_for(question, pool, marked)
        classes = state.classes.get(question.key, Classes())
        kind = SpanTrainingSet if question.job is TaskType.SPANS else ClassTrainingSet
        self.facets: list[TrainingSet] = [
            kind(
                facet,
                view,
                taught if _is_answered(facet, earlier) else work,
                settings,
                state,
                classes,
                pool.terms.only(facet),
            )
            for facet in facets
        ]
        self.labels = tuple(label for facet in facets for label in facet.labels)
        # A link's direction is scored beside the question's F1, and not in it.
        self.counts_in_f1 = np.array(
            [facet.facet != DIRECTION for facet in facets for _ in facet.labels]
        )
        self.main = self.facets[0]

        self.repairs = Counter[str]()
        for facet in self.facets:
            if facet.question.facet != DIRECTION:
                self.repairs += facet.repairs
        given = question.labels_given(work.submitted)
        self.marks = len(given)
        self.unknown_labels = set(given) - set(self.labels)
        unknown = Repair.UNKNOWN_LABEL if question.job is TaskType.SPANS else Repair.UNKNOWN_CLASS
        self.repairs += Counter({unknown: sum(label in self.unknown_labels for label in given)})

    def update_rates(self) -> dict[str, TeamRates]:
        """Estimate people's error rates again if that is due. Returns them by the facets' keys."""
        weighing = [facet for facet in self.facets if facet.weighs_people]
        for facet in weighing:
            facet.rates = current_rates(facet)
        return {facet.question.key: facet.rates for facet in weighing if facet.rates.annotations}

    def fit(
        self, rows: IntArray, start: Sequence[Fitted] = (), refit: Refit = Refit.FULL
    ) -> list[Fitted]:
        """Fit each facet on these tasks. A model in `start` with another recipe is ignored."""
        last = {(fitted.question.key, fitted.model.recipe): fitted.model for fitted in start}
        models = []
        for facet in self.facets:
            before = last.get((facet.question.key, facet.tasks.recipe))
            if model := fit_with_evidence(facet, rows, before, refit):
                used = facet.example_rows[np.isin(facet.example_rows, rows)]
                models.append(Fitted(facet.question, model, len(np.unique(used)), len(used)))
        return models

    def match_counts(self, models: Sequence[Fitted], rows: IntArray) -> IntArray:
        """Count the right, predicted and marked answers of these rows, by task and label.

        Spans that a question is about are the annotators' own, so that it is judged alone.
        """
        return np.hstack([facet.match_counts(model, rows) for facet, model in self.paired(models)])

    def differences(self, models: Sequence[Fitted], rows: IntArray) -> Iterator[Difference]:
        """Yield the tasks in which the models differ from people, facet by facet."""
        for facet, model in self.paired(models):
            if model:
                yield from facet.differences(model, rows)

    def totals(self, match_counts: IntArray) -> IntArray:
        """Add up the match counts of the labels that count in F1, which leaves a row per task."""
        return np.asarray(match_counts[:, self.counts_in_f1].sum(axis=1))

    def offered(self, rows: IntArray) -> BoolArray:
        """Say for each of these rows and each label whether the annotator was offered it."""
        return np.hstack([facet.offered(rows) for facet in self.facets])

    def paired(self, models: Sequence[Fitted]) -> list[tuple[TrainingSet, Model | None]]:
        """Pair each facet with its model among these, or with None."""
        by_key = {fitted.question.key: fitted.model for fitted in models}
        return [(facet, by_key.get(facet.question.key)) for facet in self.facets]


def _is_answered(facet: Question, annotations: Sequence[Judgement]) -> bool:
    """Whether any of these annotations gives one of the facet's labels."""
    return any(
        answer.label in facet.labels
        for judgement in annotations
        for answer in answers_to(facet, judgement)
    )


def training_sets_of(
    pool: Pool, work: Work, settings: RoundSettings, state: RoundState, like: Work | None = None
) -> list[QuestionTrainingSet]:
    """Build a training set of this work for each question.

    The facets follow from the examples, or from those of the work that it is to be `like`.
    """
    basis = like or work
    examples = [*pool.earlier, *(basis.submitted[place] for place in basis.examples.values())]
    in_use = (_in_use(asked, [*pool.earlier, *basis.submitted]) for asked in settings.questions)
    return [
        QuestionTrainingSet(question, facets_of(question, examples), pool, work, settings, state)
        for question in in_use
    ]


def _in_use(question: Question, annotations: Sequence[Judgement]) -> Question:
    """Cut a question that has very many labels down to those that people have given.

    A model's cost grows with its labels, and most of a large taxonomy has no example.
    """
    if len(question.labels) <= MOST_LABELS_LEARNED:
        return question
    used = set(question.labels_given(annotations))
    labels = tuple(label for label in question.labels if label in used)
    return replace(question, labels=labels or question.labels[:1], shown_names=())


def timings_of(pool: Pool, work: Work, questions: Sequence[QuestionTrainingSet]) -> Timings:
    """Pair each annotation's seconds with its time features, for a time model to fit.

    A lead time covers the whole task, and so also the answers that nothing learns.
    """
    marked = (
        entities
        for question in questions
        for facet in question.facets
        for entities in facet.marked_entities()
    )
    features = with_edits(pool.time_features(marked, work.rows), edits_of(work.submitted))
    return Timings(features, work.seconds, work.column("annotator", int))
