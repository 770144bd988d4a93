"""Where the time of an export went, how well it can be predicted, and what the rest will take."""

from dataclasses import replace
from typing import Any

import numpy as np

from labelthrift.core.errors import LabelthriftError
from labelthrift.core.hashing import salted
from labelthrift.core.questions import Question, TaskType
from labelthrift.core.values import BoolArray, FloatArray, IntArray, Task
from labelthrift.features.index import TokenIndex
from labelthrift.features.pool import Pool
from labelthrift.features.recipe import Recipe
from labelthrift.features.time_features import EDITS, ENTITIES, IS_EDIT, NAMES
from labelthrift.files.dataset import Dataset
from labelthrift.files.exports import Export
from labelthrift.files.fields import are_file_names
from labelthrift.labelstudio.data_notes import count_notes
from labelthrift.learners.crf import learner as crf_learner
from labelthrift.learners.inference import expected_entities
from labelthrift.learners.protocol import Examples
from labelthrift.learners.time_models import robust
from labelthrift.simulation.lead_times import ANY_ENTITY, entity_tags, export_timings
from labelthrift.training.work import TIME_FITS

FOLDS = 5
HOUR = 3600
FEWEST_TASKS = 2 * FOLDS
# Enough for a CRF to count entities, and few enough to fit in seconds.
MOST_TOKENS_TO_FIT = 25_000
OUTLIERS_LISTED = 10
NO_TEXTS = (
    "The export holds the names of files in place of their texts. So it cannot tell what drives "
    "the time, and the outliers and the hours to come take no account of a text's length."
)


class CostStudy:
    """Fits the time model to an export, and explains the export's lead times by it."""

    def __init__(self, export: Export, language: str) -> None:
        """Index the export's texts, fit the time model to its lead times, and clip them."""
        self.export = export
        self.dataset = export.all_spans()
        self.has_texts = not are_file_names(self.dataset.texts.values())
        if not self.has_texts:  # all tasks then look alike, and only their times count
            self.dataset = Dataset(
                questions=(),
                texts=dict.fromkeys(self.dataset.texts, "file"),
                annotations=[
                    replace(annotation, spans=()) for annotation in self.dataset.annotations
                ],
                notes=(NO_TEXTS,),
            )
        self.timed = [annotation for annotation in self.dataset.annotations if annotation.lead_time]
        if not self.timed:
            raise LabelthriftError(
                "No annotation in the export has a lead time. Label Studio records it for work "
                "done in its editor, so export a project that was annotated there."
            )
        tasks = [Task(*pair) for pair in self.dataset.texts.items()]
        recipe = Recipe.installed(TaskType.SPANS, language)
        self.index = TokenIndex.build(tasks, recipe.tokenizer())
        self.pool = Pool.merged([self.index], recipe, with_topics=False)
        self.rows = self.pool.rows(annotation.task_id for annotation in self.timed)
        self.timings = export_timings(self.index, self.timed)
        self.model = robust.fit(self.timings)
        self.predicted, self.clipped = robust.clip(self.timings)

    def cost(self) -> dict[str, Any]:
        """The figures, under the keys of `labelthrift cost --json`."""
        seconds = self.timings.seconds
        notes = [*self.dataset.notes, *count_notes(self.dataset.repairs)]
        names = ("median", *reversed(TIME_FITS))
        with_spans = without_spans = [None] * len(names)
        if self.has_texts and len(np.unique(self.rows)) >= FEWEST_TASKS:
            with_spans, without_spans = self._errors(names)
        elif self.has_texts:
            notes.append(
                f"Fewer than {FEWEST_TASKS} tasks have a lead time. So the predictions cannot be "
                "tested, and what drives the time and the hours to come are mostly guesses."
            )
        # These are the seconds that each feature adds to an average task.
        mean_seconds = self.model.team * self.timings.features.mean(axis=0)
        excess = seconds - self.clipped
        longest = (-excess).argsort(kind="stable")[:OUTLIERS_LISTED]
        hours = seconds.sum() / HOUR
        clipped_hours = self.clipped.sum() / HOUR
        unlabelled = np.flatnonzero(~np.isin(self.index.task_ids, list(self.dataset.gold)))
        to_come = self._relative_time(unlabelled) if len(unlabelled) else 0
        return {
            "annotations": len(self.export.submitted),
            "annotators": len(self.export.annotators),
            "untimed": len(self.export.submitted) - len(self.timed),
            "skips": self.export.skips,
            "hours": hours,
            "clipped_hours": clipped_hours,
            "hours_per_1000": 1000 * self.clipped.mean() / HOUR,
            "error_factor": dict(zip(names, with_spans, strict=True)),
            "error_factor_unlabelled": dict(zip(names, without_spans, strict=True)),
            "pace": list(map(self._pace, np.unique(self.timings.annotators))),
            "drivers": [
                {"feature": name, "seconds_each": price, "share": part / mean_seconds.sum()}
                for name, price, part in zip(NAMES, self.model.team, mean_seconds, strict=True)
                if self.has_texts and (part or name not in EDITS)
            ],
            "too_long": int((excess > 0).sum()),
            "too_short": int((excess < 0).sum()),
            "outliers": [self._outlier(place) for place in longest if excess[place] > 0],
            "remaining": {
                "tasks": len(unlabelled),
                "hours": to_come * clipped_hours,
                "hours_with_outliers": to_come * hours,
            },
            "notes": notes,
        }

    def _errors(self, names: tuple[str, ...]) -> Any:
        """Each time model's error factor, exp(mean |log(predicted / actual)|), cross-validated.

        The first row is with the spans that were marked, and the second with those that a CRF
        expects. All annotations of a task are in one fold.
        """
        tasks, task_of = np.unique(self.rows, return_inverse=True)
        # Ranking the tasks' hashes shuffles them, so that the folds are random and of equal size.
        folds = salted(tasks, "cost folds").argsort().argsort()[task_of] % FOLDS
        predicted = np.zeros((2, len(names), len(self.timed)))
        for fold in range(FOLDS):
            held_out = folds == fold
            seen = self.timings.only(~held_out)
            unseen = self.timings.only(held_out)
            features = self._expected_features(~held_out, self.rows[held_out])
            predicted[:, 0, held_out] = np.median(seen.seconds)
            for place, name in enumerate(names[1:], 1):
                model = TIME_FITS[name](seen)
                predicted[0, place, held_out] = model.seconds_of(unseen)
                predicted[1, place, held_out] = model.seconds_of(replace(unseen, features=features))
        return np.exp(np.abs(np.log(predicted / self.timings.seconds)).mean(axis=2))

    def _expected_features(self, is_seen: BoolArray, rows: IntArray) -> FloatArray:
        """Predict the time features of these rows before anybody has labelled them.

        Their entities are counted by a CRF, which is fitted to the work that `is_seen` selects.
        """
        places = np.random.default_rng(0).permutation(np.flatnonzero(is_seen))
        enough = self.index.lengths[self.rows[places]].cumsum().searchsorted(MOST_TOKENS_TO_FIT)
        places = places[: enough + 1]
        tags = entity_tags(self.index, [self.timed[place] for place in places])
        question = Question(TaskType.SPANS, ANY_ENTITY)
        crf = crf_learner.fit(Examples(question, self.pool.select(self.rows[places]), tags), None)
        tasks = self.pool.select(rows)
        features = tasks.time_features([expected_entities(tasks, crf.posterior(tasks))])
        # Other tasks are taken to have suggestions as often as these, and as many for each entity.
        totals = self.timings.features[is_seen].sum(axis=0)
        any_at_all, *counts = np.flatnonzero(IS_EDIT)
        features[:, any_at_all] = totals[any_at_all] / is_seen.sum()
        features[:, counts] = features[:, [ENTITIES]] * totals[counts] / max(totals[ENTITIES], 1)
        return features

    def _relative_time(self, rows: IntArray) -> float:
        """How long these tasks will take, as a multiple of the work so far.

        The model gives a typical time, and a total needs the mean. So only a ratio is trusted.
        """
        features = self._expected_features(np.ones(len(self.timed), dtype=bool), rows)
        return float(
            self.model.seconds(features).sum() / self.model.seconds(self.timings.features).sum()
        )

    def _pace(self, annotator: int) -> dict[str, object]:
        """The figures of one annotator's speed."""
        is_own = self.timings.annotators == annotator
        timings = self.timings.only(is_own)
        return {
            "id": self.export.annotators[annotator],
            "annotations": len(timings.seconds),
            "hours": timings.seconds.sum() / HOUR,
            "clipped_hours": self.clipped[is_own].sum() / HOUR,
            "median_seconds": np.median(timings.seconds),
            # This is against the team's model, on the same tasks.
            "relative_time": np.median(timings.seconds / self.model.seconds(timings.features)),
        }

    def _outlier(self, place: int) -> dict[str, object]:
        """Describe the timed annotation at this place, with its real and predicted seconds."""
        annotation = self.timed[place]
        return {
            "position": annotation.task_id,
            "annotation": annotation.id,
            "annotator": self.export.annotators[annotation.annotator],
            "seconds": self.timings.seconds[place],
            "predicted_seconds": self.predicted[place],
        }
