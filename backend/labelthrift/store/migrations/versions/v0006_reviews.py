"""Managers' reviews, renamed labels, and the search for undated changes."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    for name, kind in (("audit", sa.Text()), ("renames", sa.Text()), ("sweep_at", sa.Double())):
        op.add_column("projects", sa.Column(name, kind))
    op.create_table(
        "reviews",
        sa.Column("project_id", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("task_id", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("chosen", sa.BigInteger()),
        sa.Column("chosen_submitted_at", sa.Double()),
        sa.Column("confirmed_at", sa.Double()),
    )
