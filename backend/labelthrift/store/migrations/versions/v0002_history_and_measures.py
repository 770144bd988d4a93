"""The history of options and failures, slow jobs, measurements, and text from files."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


NEW_TEXT_COLUMNS = {
    "projects": ("title", "asked_strategy", "recheck_tab", "activity"),
    "heartbeat": ("form_secret",),
    "tasks": ("address",),
    "annotations": ("digest",),
    "models": ("fit",),
}


def upgrade() -> None:
    for table, names in NEW_TEXT_COLUMNS.items():
        for name in names:
            op.add_column(table, sa.Column(name, sa.Text()))
    op.add_column("annotations", sa.Column("updated_at", sa.Double()))
    op.add_column("annotations", sa.Column("assisted", sa.Boolean()))
    if op.get_context().dialect.name == "postgresql":
        # Its planner keeps sample values, which outlive their rows. Setting the type drops them.
        for name in ("text", "address"):
            op.execute(f"ALTER TABLE tasks ALTER {name} TYPE text, ALTER {name} SET STATISTICS 0")
    op.create_index("ix_tasks_usable", "tasks", ["project_id", "set_aside", "id", "text_hash"])
    op.create_index("ix_tasks_given", "tasks", ["project_id", "given_content", "id"])
    op.create_table(
        "changes",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("project_id", sa.BigInteger(), nullable=False, index=True),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("options", sa.Text(), nullable=False),
    )
    op.create_table(
        "failures",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("project_id", sa.BigInteger(), nullable=False, index=True),
        sa.Column("lane", sa.Text(), nullable=False),
        sa.Column("message", sa.Text(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("times", sa.BigInteger(), nullable=False),
    )
    op.create_table(
        "chores",
        _project_key(),
        sa.Column("lane", sa.Text(), primary_key=True),
        sa.Column("wanted", sa.BigInteger(), nullable=False),
        sa.Column("done", sa.BigInteger(), nullable=False),
        sa.Column("not_before", sa.Double(), nullable=False),
        sa.Column("attempts", sa.BigInteger(), nullable=False),
    )
    op.create_table("measurements", _project_key(), sa.Column("figures", sa.Text(), nullable=False))


def _project_key() -> sa.Column[Any]:
    return sa.Column("project_id", sa.BigInteger(), primary_key=True, autoincrement=False)
