"""The texts that were sent to an LLM, with its answers."""

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    op.create_table(
        "llm_answers",
        sa.Column("project_id", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("text_hash", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("model", sa.Text(), primary_key=True),
        sa.Column("prompt", sa.Text(), primary_key=True),
        sa.Column("tries", sa.BigInteger(), nullable=False),
        sa.Column("answered_at", sa.Double()),
        sa.Column("hints", sa.LargeBinary()),
        sa.Column("input_tokens", sa.BigInteger(), nullable=False),
        sa.Column("output_tokens", sa.BigInteger(), nullable=False),
    )
