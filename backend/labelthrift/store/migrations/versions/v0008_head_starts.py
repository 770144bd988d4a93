"""Uploads, other models' hints, tasks that the model has finished, and each task's lot."""

import numpy as np
import sqlalchemy as sa
from alembic import op

from labelthrift.core.hashing import salted

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("projects", sa.Column("handover", sa.Text()))
    op.add_column("tasks", sa.Column("hints", sa.LargeBinary()))
    op.add_column("tasks", sa.Column("lot", sa.BigInteger(), nullable=False, server_default="0"))
    op.create_table(
        "uploads",
        sa.Column("project_id", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("option", sa.Text(), primary_key=True),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("content", sa.Text(), nullable=False),
    )
    op.create_table(
        "handed_tasks",
        sa.Column("project_id", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("task_id", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("marks", sa.Text(), nullable=False),
        sa.Column("text_hash", sa.BigInteger(), nullable=False),
    )
    if op.get_context().dialect.name == "postgresql":
        # Or its planner would keep samples of them, which outlive a purge.
        op.execute("ALTER TABLE uploads ALTER content SET STATISTICS 0")

    run = op.get_bind().execute
    for project in run(sa.text("SELECT DISTINCT project_id FROM tasks")).scalars().all():
        own = sa.text("SELECT id FROM tasks WHERE project_id = :project")
        ids = run(own, {"project": project}).scalars().all()
        lots = (salted(np.array(ids), f"controls {project}") >> np.uint64(1)).tolist()
        run(
            sa.text("UPDATE tasks SET lot = :lot WHERE project_id = :project AND id = :id"),
            [{"project": project, "id": it, "lot": lot} for it, lot in zip(ids, lots, strict=True)],
        )
    op.drop_index("ix_tasks_usable", "tasks")
    op.create_index("ix_tasks_lots", "tasks", ["project_id", "set_aside", "lot", "id", "text_hash"])
