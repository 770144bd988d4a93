"""What `labelthrift train` is to learn from a project, and to be compared with."""

from dataclasses import replace

from labelthrift.core.errors import LabelthriftError
from labelthrift.core.progress import OnProgress
from labelthrift.core.questions import Question, TaskType
from labelthrift.engine.teaching import Teaching
from labelthrift.model.trained import ProjectModel
from labelthrift.reporting.status import project_status
from labelthrift.settings import Settings
from labelthrift.shipping.export_model import trained_model, work_behind
from labelthrift.shipping.measuring import current_figures
from labelthrift.shipping.teaching import encoded_state
from labelthrift.store.projects import ProjectStore
from labelthrift.transformer.plan import Plan, examples_of


def question_to_train(store: ProjectStore, control: str | None) -> Question:
    """Find the question that `control` names, or else the first that `train` can learn.

    It is as the model has learned it, so a taxonomy that takes one answer is exclusive.
    """
    model = trained_model(store)
    fitting = [
        question
        for question in model.schema.questions
        if question.job in (TaskType.SPANS, TaskType.CHOICES)
    ]
    if not fitting:
        raise LabelthriftError(
            "`train` learns spans that people mark, or classes of whole texts, and this project "
            "has neither. The command `export-model` saves a model of any question."
        )
    if not (named := [question for question in fitting if control in (None, question.name)]):
        raise LabelthriftError(
            f"Give --control one of {', '.join(question.name for question in fitting)}."
        )
    facets = (fitted.question for fitted in model.models if fitted.question.name == named[0].name)
    return replace(named[0], exclusive=any(facet.exclusive for facet in facets))


def plan_of(
    settings: Settings, store: ProjectStore, question: Question, base: str, progress: OnProgress
) -> Plan:
    """Gather what fine-tuning `base` needs: examples, tests, and our own model to compare with."""
    state = encoded_state(settings, store, progress)
    pool = state.pool()
    round_state = store.progress().state
    teaching = Teaching(pool, state.usable(pool), state.settings, round_state, holds_out=True)
    tasks = state.tasks(teaching.pool.readable.index.task_ids.tolist())
    examples, tests = examples_of(teaching, question, {task.id: task.text for task in tasks})
    provenance = replace(
        work_behind(project_status(settings, store), current_figures(settings, store)),
        against_lead=all(test.by_lead for test in teaching.tests),
        tested_on=f"{len(tests):,} {teaching.held_out.kind}",
        labelled_by_model=sum(not example.by_people for example in examples),
    )
    return Plan(
        question,
        state.recipe.language,
        base,
        examples,
        tests,
        tuple(teaching.exported_answers(question)),
        ProjectModel.of(teaching.teacher, state.schema, teaching.pool).speed(tasks),
        provenance,
        state.schema.sources,
    )
