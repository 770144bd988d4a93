"""One run of `labelthrift train`, from a plan to a folder and the advice on which model to ship."""

import shutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout
from pydantic import TypeAdapter, ValidationError

from labelthrift.core.errors import LabelthriftError
from labelthrift.core.progress import OnProgress
from labelthrift.core.values import Answer, Task
from labelthrift.evaluation.bootstrap import resampled_f1
from labelthrift.evaluation.records import INTERVAL, QuestionScore
from labelthrift.evaluation.scoring import Scores
from labelthrift.labels.hold_out import FEWEST_TESTS
from labelthrift.labelstudio.layout import fields_of
from labelthrift.model.card import write_card
from labelthrift.model.exported import check_empty, save_training_texts, writing_into
from labelthrift.model.trained import words_per_second
from labelthrift.transformer.plan import Plan
from labelthrift.transformer.running import QUANTISED_FILE, Transformer

# While it trains, this folder in the output holds the plan, with its texts, and the checkpoints.
SCRATCH = ".training"
PLAN_FILE = "plan.json"
# A model that needs no labelthrift is worth this much F1, unless it is worse for certain.
TOLERATED_LOSS = 0.03
_SAVED = TypeAdapter(tuple[str, Plan])


@dataclass(frozen=True)
class Result:
    scores: Scores | None  # None with too few tasks to test on
    speed: float | None  # in words a second


@dataclass(frozen=True)
class Outcome:
    plan: Plan
    trained: Result
    quantised: Result
    live: Result

    @property
    def ships_trained(self) -> bool:
        """Whether to advise the fine-tuned model in place of the live one.

        That is so unless its F1 is lower by more than `TOLERATED_LOSS`, or lower for certain by a
        bootstrap over the test tasks.
        """
        trained = self.trained.scores
        live = self.live.scores
        if not (trained and live):
            return False
        gains = resampled_f1(trained.match_counts) - resampled_f1(live.match_counts)
        is_worse = np.quantile(gains, INTERVAL[1]) < 0
        return not is_worse and live.f1.value - trained.f1.value <= TOLERATED_LOSS


def check_installed() -> None:
    """Raise an error with advice if a package that training needs is missing."""
    if not all(map(find_spec, ("torch", "transformers", "accelerate"))):
        raise LabelthriftError(
            "`train` needs PyTorch. Install labelthrift with the extra `torch`: "
            '`pip install ".[torch]"`.'
        )


def train_into(
    out: Path,
    request: str,
    make_plan: Callable[[], Plan],
    progress: OnProgress,
    say: Callable[[str], object],
) -> Outcome:
    """Fine-tune a model into this folder.

    An unfinished run in `out` is resumed if it had the same `request`.
    """
    from labelthrift.transformer.training import fine_tune

    scratch = out / SCRATCH
    with writing_into(out):
        if not (scratch / PLAN_FILE).exists():
            check_empty(out, apart_from=SCRATCH)
        scratch.mkdir(parents=True, exist_ok=True)
        try:
            with FileLock(scratch / "lock", timeout=0):
                plan = _saved_plan(scratch / PLAN_FILE, request, make_plan, say)
                fine_tune(plan, out, scratch, progress)
                outcome = _finished(plan, out)
        except Timeout:
            raise LabelthriftError(f"Another `train` is writing to {out}. Wait for it.") from None
        shutil.rmtree(scratch)
    return outcome


def _saved_plan(
    path: Path, request: str, make_plan: Callable[[], Plan], say: Callable[[str], object]
) -> Plan:
    """Read the plan of an unfinished run of the same request, or make and save a new one."""
    if not path.exists():
        try:
            plan = make_plan()
        except BaseException:
            shutil.rmtree(path.parent)  # it is hidden, and would make the folder look used
            raise
        # It is renamed once it is whole, so that a kill cannot leave half a plan.
        path.with_suffix(".partial").write_bytes(_SAVED.dump_json((request, plan)))
        path.with_suffix(".partial").replace(path)
        return plan
    try:
        earlier_request, plan = _SAVED.validate_json(path.read_bytes())
    except ValidationError:
        earlier_request = "another release"
    if earlier_request != request:
        raise LabelthriftError(
            f"{path.parents[1]} holds an unfinished training for {earlier_request}. Repeat that "
            "command, delete the folder, or give another --out."
        )
    say("Resuming an unfinished training, on the labels that it began with.")
    return plan


def _finished(plan: Plan, out: Path) -> Outcome:
    """Score the saved model, so that a faulty export would show, and write its card."""
    model = Transformer(out)
    trained = _result(plan, model)
    quantised = _result(plan, Transformer(out, weights=QUANTISED_FILE))
    provenance = plan.provenance
    if trained.scores:
        score = QuestionScore(plan.question.name, trained.scores.f1, trained.scores.labels)
        provenance = replace(provenance, scores=(score,))
    save_training_texts(out, (example.text for example in plan.examples))
    write_card(
        out,
        "transformer",
        [plan.question],
        plan.language,
        plan.base,
        provenance,
        trained.speed,
        fields=fields_of(plan.sources),
        splitter=model.splitter,
        quantised=quantised,
    )
    live = Result(_scores(plan, plan.live_answers), plan.live_speed)
    return Outcome(plan, trained, quantised, live)


def _result(plan: Plan, model: Transformer) -> Result:
    """Score the model on the plan's tests, and time it on the examples."""
    answers = model.answers([Task(0, test.text) for test in plan.tests])
    speed = words_per_second(model.answers, [Task(0, example.text) for example in plan.examples])
    return Result(_scores(plan, answers), speed)


def _scores(plan: Plan, answers: Iterable[Iterable[Answer]]) -> Scores | None:
    """Score these answers to the plan's tests, or give None if the tests are too few."""
    if len(plan.tests) < FEWEST_TESTS:
        return None
    return Scores.of(
        [test.text for test in plan.tests], [test.answers for test in plan.tests], answers
    )
