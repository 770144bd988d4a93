"""Where the time of an export went, how well it can be predicted, and what the rest will take."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from labelthrift.core.errors import LabelthriftError
from labelthrift.core.hashing import salted
from labelthrift.core.questions import Question, TaskType
from labelthrift.core.values import BoolArray, FloatArray, IntArray, Task
from labelthrift.engine.features.index import TokenIndex
from labelthrift.engine.features.recipe import Recipe
from labelthrift.engine.inference import expected_entities
from labelthrift.engine.learners.crf.learner import CrfLearner
from labelthrift.engine.learners.protocol import Examples
from labelthrift.engine.pool import Pool
from labelthrift.engine.time_models import outliers, robust
from labelthrift.engine.time_models.features import EDITS, ENTITIES, IS_EDIT, NAMES, text_features
from labelthrift.engine.training.work import TIME_FITS
from labelthrift.labelstudio.data_notes import count_notes
from labelthrift.offline.cost.figures import HOUR, AnnotatorPace, Cost, Driver, Outlier, Remaining
from labelthrift.offline.files.dataset import Dataset
from labelthrift.offline.files.exports import Export
from labelthrift.offline.files.fields import are_file_names
from labelthrift.offline.lead_times import ANY_ENTITY, entity_tags, export_timings

FOLDS = 5
FEWEST_TASKS = 2 * FOLDS
# Enough for a CRF to count entities, and few enough to fit in seconds.
MOST_TOKENS_TO_FIT = 25_000
OUTLIERS_LISTED = 10
NO_TEXTS = (
    "The export holds the names of files in place of their texts. So it cannot tell what drives "
    "the time, and the outliers and the hours to come take no account of a text's length."
)


class CostStudy:
    def __init__(self, export: Export, language: str) -> None:
        self.export = export
        self.dataset = export.all_spans()
        self.has_texts = not are_file_names(self.dataset.texts.values())
        if not self.has_texts:  # all tasks then look alike, and only their times count
            self.dataset = Dataset(
                questions=(),
                texts=dict.fromkeys(self.dataset.texts, "file"),
                annotations=[replace(each, spans=()) for each in self.dataset.annotations],
                notes=(NO_TEXTS,),
            )
        self.timed = [each for each in self.dataset.annotations if each.lead_time]
        if not self.timed:
            raise LabelthriftError(
                "No annotation in the export has a lead time. Label Studio records it for work "
                "done in its editor, so export a project that was annotated there."
            )
        tasks = [Task(*each) for each in self.dataset.texts.items()]
        recipe = Recipe.installed(TaskType.SPANS, language)
        self.index = index = TokenIndex.build(tasks, recipe.tokenizer())
        self.pool = Pool(recipe, index, None, np.zeros(len(index), np.int64), text_features(index))
        self.rows = self.index.task_ids.searchsorted([each.task_id for each in self.timed])
        self.timings = export_timings(self.index, self.timed)
        self.model = robust.fit(self.timings)
        self.predicted, self.clipped = outliers.clip(self.timings)

    def cost(self) -> Cost:
        seconds, annotations = self.timings.seconds, self.export.submitted
        notes = [*self.dataset.notes, *count_notes(self.dataset.repairs)]
        names = ("median", *reversed(TIME_FITS))
        known: dict[str, float | None] = dict.fromkeys(names)
        expected = dict(known)
        is_testable = len(set(self.rows.tolist())) >= FEWEST_TASKS
        if self.has_texts and is_testable:
            known, expected = (dict(zip(names, each, strict=True)) for each in self._errors(names))
        elif self.has_texts:
            notes.append(
                f"Fewer than {FEWEST_TASKS} tasks have a lead time. So the predictions cannot be "
                "tested, and what drives the time and the hours to come are mostly guesses."
            )
        return Cost(
            annotations=len(annotations),
            annotators=len(self.export.annotators),
            untimed=len(annotations) - len(self.timed),
            skips=self.export.skips,
            hours=seconds.sum() / HOUR,
            clipped_hours=self.clipped.sum() / HOUR,
            hours_per_1000=1000 * self.clipped.mean() / HOUR,
            error_factor=known,
            error_factor_unlabelled=expected,
            pace=self._pace(),
            drivers=self._drivers() if self.has_texts else [],
            too_long=int((seconds > self.clipped).sum()),
            too_short=int((seconds < self.clipped).sum()),
            outliers=self._longest_outliers(),
            remaining=self._remaining(),
            notes=notes,
        )

    def _errors(self, names: tuple[str, ...]) -> list[list[float | None]]:
        """exp(mean |log(predicted / actual)|). All annotations of a task are in one fold."""
        tasks, task_of = np.unique(self.rows, return_inverse=True)
        folds = salted(tasks, "cost folds").argsort().argsort()[task_of] % FOLDS
        predicted = np.zeros((2, len(names), len(self.timed)))
        for fold in range(FOLDS):
            held_out = folds == fold
            seen, unseen = self.timings.only(~held_out), self.timings.only(held_out)
            features = self._expected_features(~held_out)(self.rows[held_out])
            predicted[:, 0, held_out] = np.median(seen.seconds)
            for place, name in enumerate(names[1:], 1):
                model = TIME_FITS[name](seen)
                predicted[0, place, held_out] = model.seconds_of(unseen)
                predicted[1, place, held_out] = model.seconds_of(replace(unseen, features=features))
        errors = np.abs(np.log(predicted / self.timings.seconds))
        factors: list[list[float | None]] = np.exp(errors.mean(axis=2)).tolist()
        return factors

    def _expected_features(self, known: BoolArray) -> Callable[[IntArray], FloatArray]:
        """The time features of any rows, with entities counted by a CRF that learns from these."""
        places = np.random.default_rng(0).permutation(np.flatnonzero(known))
        enough = self.index.lengths[self.rows[places]].cumsum().searchsorted(MOST_TOKENS_TO_FIT)
        places = places[: enough + 1]
        tags = entity_tags(self.index, [self.timed[place] for place in places])
        examples = Examples(
            Question(TaskType.SPANS, ANY_ENTITY), self.pool.select(self.rows[places]), tags
        )
        crf = CrfLearner().fit(examples, None)
        # Other tasks are taken to have suggestions as often as these, and as many for each entity.
        totals = self.timings.features[known].sum(axis=0)

        def features(rows: IntArray) -> FloatArray:
            tasks = self.pool.select(rows)
            found = tasks.time_features([expected_entities(tasks, crf.posterior(tasks))])
            any_at_all, *counts = np.flatnonzero(IS_EDIT)
            found[:, any_at_all] = totals[any_at_all] / known.sum()
            found[:, counts] = found[:, [ENTITIES]] * totals[counts] / max(totals[ENTITIES], 1)
            return found

        return features

    def _pace(self) -> list[AnnotatorPace]:
        paces = []
        for annotator in np.unique(self.timings.annotators).tolist():
            own = self.timings.annotators == annotator
            seconds = self.timings.seconds[own]
            paces.append(
                AnnotatorPace(
                    id=self.export.annotators[annotator],
                    annotations=len(seconds),
                    hours=seconds.sum() / HOUR,
                    clipped_hours=self.clipped[own].sum() / HOUR,
                    median_seconds=float(np.median(seconds)),
                    relative_time=np.median(
                        seconds / self.model.seconds(self.timings.features[own])
                    ),
                )
            )
        return paces

    def _drivers(self) -> list[Driver]:
        parts = self.model.team * self.timings.features.mean(axis=0)
        columns = NAMES, self.model.team.tolist(), (parts / parts.sum()).tolist()
        drivers = (Driver(*each) for each in zip(*columns, strict=True))
        return [each for each in drivers if each.share or each.feature not in EDITS]

    def _longest_outliers(self) -> list[Outlier]:
        excess = self.timings.seconds - self.clipped
        return [
            Outlier(
                self.timed[place].task_id,
                self.timed[place].id,
                self.export.annotators[self.timed[place].annotator],
                self.timings.seconds[place],
                self.predicted[place],
            )
            for place in (-excess).argsort(kind="stable")[:OUTLIERS_LISTED]
            if excess[place] > 0
        ]

    def _remaining(self) -> Remaining:
        rows = np.flatnonzero(~np.isin(self.index.task_ids, list(self.dataset.gold)))
        if not len(rows):
            return Remaining(0, 0.0, 0.0)
        features = self._expected_features(np.ones(len(self.timed), dtype=bool))(rows)
        # The model gives a typical time, and a total needs the mean. So scale the hours so far.
        scale = self.model.seconds(features).sum() / self.model.seconds(self.timings.features).sum()
        spent = self.clipped.sum() / HOUR, self.timings.seconds.sum() / HOUR
        return Remaining(len(rows), scale * spent[0], scale * spent[1])
