"""Who corrected an annotation, when a choice was made, and which tasks the controls stand for."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    # The flag did not say who had edited. Each annotation's digest is now another, so the next
    # audit of a project has all of it read again, which fills in the editors.
    op.execute("ALTER TABLE annotations DROP COLUMN edited_by_other")
    op.add_column("annotations", sa.Column("editor", sa.BigInteger()))
    op.add_column("annotations", sa.Column("uncorrected", sa.JSON()))
    op.add_column("reviews", sa.Column("chosen_after", sa.Double()))
    _note_last_tasks()
    _gather_promises()
    _forget_accusations()


def _forget_accusations() -> None:
    """Drop the concerns about people, since they rest on the model's opinion alone."""
    run = op.get_bind().execute
    for project, stored in run(sa.text("SELECT project_id, figures FROM measurements")).all():
        figures = json.loads(stored)
        for person in figures.get("people", ()):
            person.pop("spells", None)
        change = sa.text("UPDATE measurements SET figures = :figures WHERE project_id = :project")
        run(change, {"figures": json.dumps(figures), "project": project})


def _gather_promises() -> None:
    """A hand-over holds its whole promise, of which the last measurement has the hours."""
    run = op.get_bind().execute
    query = sa.text(
        "SELECT id, handover, figures FROM projects LEFT JOIN measurements ON project_id = id "
        "WHERE handover IS NOT NULL"
    )
    for project, stored, measured in run(query).all():
        handover = json.loads(stored)
        figures = json.loads(measured or "{}")
        calibration = figures.get("calibration", {})
        least = handover["confidence"]
        controls = sum(confidence >= least for confidence in calibration.get("confidences", ()))
        shares = [share for confidence, share in calibration.get("rest", ()) if confidence >= least]
        handover["promise"] = {
            "accuracy": handover["accuracy"],
            "confidence": least,
            "controls": controls,
            "wrong": sum(place < controls for place in calibration.get("wrong", ())),
            "tasks": handover.get("tasks", 0),
            "hours": max(shares, default=0) * (figures.get("hours_left") or 0),
        }
        change = sa.text("UPDATE projects SET handover = :handover WHERE id = :project")
        run(change, {"handover": json.dumps(handover), "project": project})


def _note_last_tasks() -> None:
    """Say that the last labelled control, and those after it, were drawn from today's tasks."""
    run = op.get_bind().execute
    for project, stored in run(sa.text("SELECT project_id, state FROM progress")).all():
        ours = {"project": project}
        state = json.loads(stored)
        of_tasks = sa.text("SELECT max(id) FROM tasks WHERE project_id = :project")
        last_task = run(of_tasks, ours).scalar() or 0
        of_work = sa.text("SELECT task_id FROM annotations WHERE project_id = :project")
        labelled = set(run(of_work, ours).scalars())
        for task, control in reversed(state.get("controls", {}).items()):
            control["last_task"] = last_task
            if int(task) in labelled:
                break
        change = sa.text("UPDATE progress SET state = :state WHERE project_id = :project")
        run(change, {"state": json.dumps(state), **ours})
