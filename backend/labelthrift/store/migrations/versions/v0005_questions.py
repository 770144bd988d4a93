"""A project has several questions, and its text may be made of several sources."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    for table, name in (("projects", "found_cuts"), ("tasks", "pieces"), ("models", "facets")):
        op.add_column(table, sa.Column(name, sa.Text()))
    has_problems = sa.text("span_problems IS NOT NULL")
    op.create_index(
        "ix_tasks_problems",
        "tasks",
        ["project_id"],
        sqlite_where=has_problems,
        postgresql_where=has_problems,
    )
    run = op.get_bind().execute
    for project, stored in run(sa.text("SELECT project_id, state FROM progress")).all():
        # What is known of the labels, and the stop rule's history, are now kept for each question.
        state = json.loads(stored)
        key = state.get("classes", {}).pop("question", "")
        key = "relations relations" if key.startswith("relations ") else key.rstrip()
        for name in ("classes", "stopping"):
            state[name] = {key: state[name]} if key and name in state else {}
        change = sa.text("UPDATE progress SET state = :state WHERE project_id = :project")
        run(change, {"state": json.dumps(state), "project": project})
