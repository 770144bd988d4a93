"""The history of options and failures, slow jobs, and measurements."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("projects", sa.Column("title", sa.Text(), nullable=True))
    op.add_column("projects", sa.Column("asked_strategy", sa.Text(), nullable=True))
    op.add_column("heartbeat", sa.Column("form_secret", sa.Text(), nullable=True))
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
