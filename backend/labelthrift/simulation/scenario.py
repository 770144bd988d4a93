"""From labelled files to the splits that every strategy is run on."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from labelthrift.core.copies import copy_hash
from labelthrift.core.errors import LabelthriftError
from labelthrift.core.found_cuts import find_cuts
from labelthrift.core.questions import Question, TaskType, first_job
from labelthrift.core.tokens import Tokenizer
from labelthrift.core.uploads import Upload
from labelthrift.core.values import Judgement, Span, Task, trimmed
from labelthrift.features.features import Features
from labelthrift.features.hints import NO_HINTS, Hints, packed
from labelthrift.features.index import TokenIndex
from labelthrift.features.pool import Pool
from labelthrift.features.recipe import Recipe
from labelthrift.files.dataset import Dataset, with_one_spelling
from labelthrift.labels.resolve import resolve
from labelthrift.labelstudio.data_notes import count_notes, repair_warnings
from labelthrift.simulation.file_questions import found_labels, labelled_questions
from labelthrift.simulation.lead_times import with_clipped_times
from labelthrift.simulation.passages import SECONDS_FOR_CONTEXT, in_passages
from labelthrift.simulation.splits import Labelled, Split, given_extents, instance_positions
from labelthrift.training.head_start import HeadStart, focus_labels
from labelthrift.training.questions import training_sets_of
from labelthrift.training.settings import RoundSettings
from labelthrift.training.state import RoundState
from labelthrift.training.work import Work

# Without a test file or folds, the seeds take turns to hold out one part in this many.
HOLD_OUT_PARTS = 5

Pair = tuple[Labelled, Labelled]  # the pool, and the texts to test on


@dataclass(frozen=True)
class Setup:
    """What is learned from the files, and how it is tested."""

    label: str | None = None  # the only class that counts
    folds: int | None = None
    binary: bool = False  # the paper's features for whole texts
    whole_tasks: bool = False  # for typing and relations, in place of single instances
    language: str = "en"
    uploads: tuple[Upload, ...] = ()
    learn_from: str | None = None  # the version of the predictions in the files
    focus: tuple[str, ...] = ()
    holds_out: bool = True  # False where the whole file is the pool, and no model is tested
    passages: bool = False  # the pool's documents are split, and those to test on stay whole


@dataclass(frozen=True, eq=False)
class Scenario:
    """A labelled file that is ready to be replayed, with the notes on how it was read."""

    splits: list[Split]
    rotating: bool  # each seed is run on one split, and not on all
    timed: bool
    unit: str  # what is chosen and labelled
    recipe: Recipe
    notes: tuple[str, ...]
    warnings: tuple[str, ...] = ()
    focus: tuple[str, ...] = ()

    @classmethod
    def build(
        cls,
        train: Dataset,
        test: Dataset | None,
        setup: Setup,
        encode: Callable[..., Any] | None = None,
    ) -> "Scenario":
        """Read what the files hold, and split it. `encode` is an encoder's `added_to`."""
        job = train.job
        if setup.binary and job is not TaskType.CHOICES:
            raise LabelthriftError(f"--features binary is for choices, not {job}. Leave it out.")
        train, *tests = with_one_spelling([train, test] if test else [train])
        test = tests[0] if tests else None
        questions = labelled_questions(train, setup.label)
        labels = [setup.label] if setup.label else questions[0].labels
        if test is not None and not found_labels(test, questions[0]) & {*labels}:
            raise LabelthriftError(
                f"The test file has none of the labels {', '.join(labels)}, so F1 cannot be "
                "measured. Give --test a file that is labelled in the same way."
            )
        # Decide how texts are tokenised, and then divide them into pools and tests.
        recipe = replace(Recipe.of_questions(questions, setup.language), binary=setup.binary)
        if job is TaskType.SPANS:
            marked = ((train.texts[task], gold.spans) for task, gold in train.gold.items())
            recipe = replace(recipe, cuts=find_cuts(marked, recipe.tokenizer()))
        tokenizer = recipe.tokenizer()
        whole, notes = _ready_to_replay(train, tokenizer)
        if not setup.holds_out:
            # Nothing is tested, but a split needs a test set, so the first task stands in.
            pairs = [(whole, whole.only(whole.index.task_ids[:1]))]
        elif test is None:
            pairs = _without_overlap(_folds(whole, train.documents, setup.folds), notes)
        else:
            notes += [f"Test file: {note}" for note in test.notes]
            pairs = _without_overlap([(whole, _ready_to_replay(test, tokenizer)[0])], notes)
        pooled = in_passages(train, setup.language) if setup.passages else train
        if setup.passages:
            passages, _ = _ready_to_replay(pooled, tokenizer)
            # A document's number in the index is 1 more than its task, since 0 stands for none.
            pairs = [
                (
                    passages.only(
                        passages.index.task_ids[np.isin(passages.index.documents - 1, [*pool.gold])]
                    ),
                    held_out,
                )
                for pool, held_out in pairs
            ]
            notes += pooled.notes
        # Add what a project may start from: earlier labels, terms and another model's predictions.
        start = HeadStart.of(setup.uploads, questions)
        focus = focus_labels(setup.focus, questions)
        if start.is_ambiguous:
            raise LabelthriftError(" ".join(start.notes))
        hints = hints_of(setup.learn_from, train, pooled, *tests)
        notes += start.notes
        tested = np.concatenate([held_out.index.copy_hashes for _, held_out in pairs])
        if leaked := np.isin([copy_hash(task.text) for task in start.tasks], tested).sum():
            notes.append(f"{leaked:,} earlier texts are left out wherever they are test texts too.")
        splits = [
            replace(
                Split.build(*pair, recipe, questions, start, hints),
                fold=fold,
                context=SECONDS_FOR_CONTEXT if setup.passages else 0,
            )
            for fold, pair in enumerate(pairs)
        ]
        if encode:
            names = RoundSettings(questions, focus=focus).descriptions
            splits = [
                replace(
                    split,
                    pool=encode(split.pool, _in_order(split.texts, split.pool), names),
                    test_features=encode(
                        split.test_features, _in_order((test or train).texts, split.test_features)
                    ),
                )
                for split in splits
            ]
        unit = "tasks"
        if job.spans_per_instance and len(questions) == 1 and not setup.whole_tasks:
            positions = instance_positions(train.gold, job)
            splits = [split.by_instance(positions) for split in splits]
            unit = "spans" if job is TaskType.TYPING else "pairs"
        # These are the repairs that a live project with all the annotations would count.
        pool = Pool.merged([whole.index], recipe, with_topics=False)
        work = Work(pool, whole.gold.values())
        training_sets = training_sets_of(pool, work, RoundSettings(questions), RoundState())
        repairs = (
            sum((training_set.repairs for training_set in training_sets), Counter[str]())
            + train.repairs
        )
        marks = sum(training_set.marks for training_set in training_sets)
        scenario = cls(
            splits=splits,
            rotating=test is None and setup.folds is None,
            timed=_is_timed(train.annotations),
            unit=unit,
            recipe=splits[0].pool.recipe,
            notes=(*train.notes, *count_notes(repairs), *notes),
            warnings=tuple(map(str, repair_warnings(repairs, marks))),
            focus=focus,
        )
        return scenario.only_label(setup.label) if setup.label else scenario

    def only_label(self, label: str) -> "Scenario":
        return replace(self, splits=[split.only_label(label) for split in self.splits])

    @property
    def questions(self) -> tuple[Question, ...]:
        return self.splits[0].questions

    @property
    def job(self) -> TaskType:
        return first_job(self.questions)

    @property
    def settings(self) -> RoundSettings:
        """The round's settings that follow from the file. They serve no controls."""
        whole = self.unit == "tasks"
        return RoundSettings(self.questions, control_share=0, whole_tasks=whole, focus=self.focus)

    def splits_of(self, seed: int) -> list[Split]:
        """The splits that this seed is run on."""
        return [self.splits[seed % len(self.splits)]] if self.rotating else self.splits


def _ready_to_replay(dataset: Dataset, tokenizer: Tokenizer) -> tuple[Labelled, list[str]]:
    """Make a file's labelled tasks ready to be replayed, and note what that changed.

    The texts are indexed, outlying lead times are clipped, and spans lose the white space around
    them. Where several people labelled a task, each one's version is kept beside the gold one.
    """
    job = dataset.job
    notes = []
    tasks = [
        Task(
            task,
            dataset.texts[task],
            given_extents(gold, job),
            dataset.passage_of.get(task, -1) + 1,
        )
        for task, gold in dataset.gold.items()
    ]
    # A task needs a given span to be typed, and two to be linked.
    tasks = [task for task in tasks if len(task.given) >= job.spans_per_instance]
    if left_out := len(dataset.texts) - len(tasks):
        why = " or too few spans" if job.spans_per_instance else ""
        notes.append(f"{left_out:,} tasks are left out because they have no annotation{why}.")
    index = TokenIndex.build(tasks, tokenizer)
    indexed_ids = set(index.task_ids.tolist())
    annotations = [
        annotation for annotation in dataset.annotations if annotation.task_id in indexed_ids
    ]
    # Recorded times are replayed only if most annotations have one.
    if annotations and _is_timed(dataset.annotations):
        annotations, clipping_notes = with_clipped_times(index, annotations)
        notes += clipping_notes
    elif any(annotation.lead_time for annotation in annotations):
        notes.append("Most annotations have no lead time, so the recorded ones are not used.")
    if job is TaskType.SPANS:
        annotations = [
            _trimmed(annotation, dataset.texts[annotation.task_id]) for annotation in annotations
        ]
    # Pick the annotation that counts for each task again, from among the changed ones.
    gold = replace(dataset, annotations=annotations).gold
    # Given spans are taken from the gold annotation, so other people's may not fit them.
    versions = {
        task: tuple(resolved.submitted)
        for task, resolved in resolve(annotations).items()
        if len(resolved.submitted) > 1 and not (resolved.is_certain or job.spans_per_instance)
    }
    return Labelled(index, dataset.texts, gold, versions), notes


def _is_timed(annotations: Sequence[Judgement]) -> bool:
    """Whether the recorded times can be replayed.

    Most must have a lead time. Filling in many would favour strategies that predict them.
    """
    return 2 * sum(bool(annotation.lead_time) for annotation in annotations) > len(annotations)


def _trimmed(annotation: Judgement, text: str) -> Judgement:
    """The annotation without the white space around its spans."""
    spans = {
        Span(*trimmed((span.start, span.end), text), span.label, span.question)
        for span in annotation.spans
    }
    return replace(annotation, spans=tuple(sorted(spans)))


def _folds(whole: Labelled, documents: Mapping[int, str], folds: int | None) -> list[Pair]:
    """Split the tasks for cross-validation.

    A document stays on one side. Where the file names none, copies of a text do.
    """
    count = folds or HOLD_OUT_PARTS
    texts = [whole.texts[task] for task in whole.index.task_ids[whole.index.originals]]
    groups = [documents.get(task, text) for task, text in zip(whole.gold, texts, strict=True)]
    names = sorted(set(groups))
    if len(names) < count:
        raise LabelthriftError(
            f"The file has {len(names)} labelled {'documents' if documents else 'texts'}, too few "
            f"to divide into {count} parts for testing. Give --test FILE, or a larger file."
        )
    order = np.random.default_rng(0).permutation(len(names))
    fold_of = {names[number]: place % count for place, number in enumerate(order)}
    tasks = whole.index.task_ids
    held_out_in = np.array([fold_of[name] for name in groups])
    return [
        (whole.only(tasks[held_out_in != fold]), whole.only(tasks[held_out_in == fold]))
        for fold in range(count)
    ]


def _without_overlap(pairs: list[Pair], notes: list[str]) -> list[Pair]:
    """Leave out the test texts that are in the pool too and would raise F1, and note that."""
    kept = []
    for pool, test in pairs:
        is_copy = np.isin(test.index.copy_hashes, pool.index.copy_hashes)
        kept.append((pool, test.only(test.index.task_ids[~is_copy])))
    if not all(test.gold for _, test in kept):
        raise LabelthriftError(
            "Every test text is also among those to learn from, so F1 cannot be measured. Give "
            "--test a file of other texts."
        )
    before = sum(len(test.gold) for _, test in pairs)
    if copies := before - sum(len(test.gold) for _, test in kept):
        notes.append(f"{copies:,} of {before:,} test texts are left out, as copies of the pool's.")
    return kept


def _in_order(texts: Mapping[int, str], tasks: Features) -> list[str]:
    """The texts in the order of these tasks' rows."""
    return [texts[task] for task in tasks.index.task_ids.tolist()]


def hints_of(version: str | None, *datasets: Dataset) -> Hints:
    """The predictions of this version, for the pool and the test texts.

    Test texts need predictions too, or the model is scored on them without that evidence.
    """
    if version is None:
        return NO_HINTS
    if version not in datasets[0].predictions:
        versions = ", ".join(f'"{name}"' for name in datasets[0].predictions)
        advice = (
            f"Give --learn-from one of {versions}."
            if versions
            else 'Give tasks in Label Studio\'s JSON, each with its "predictions" in full.'
        )
        raise LabelthriftError(f'The file has no predictions of the version "{version}". {advice}')
    by_text = {}
    for dataset in datasets:
        predicted = dataset.predictions.get(version, {})
        for task, gold in dataset.gold.items():
            if task in predicted:
                text = Task(task, dataset.texts[task], given_extents(gold, dataset.job))
                by_text[text.content_hash] = packed(predicted[task])
    return Hints.of(by_text)
