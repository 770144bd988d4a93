"""Projects of passages, and the document that each passage is from."""

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    op.add_column("projects", sa.Column("split_from", sa.BigInteger()))
    op.add_column(
        "projects", sa.Column("splitting", sa.Text(), nullable=False, server_default="{}")
    )
    op.add_column("tasks", sa.Column("document_id", sa.BigInteger()))
    op.add_column("tasks", sa.Column("is_retired", sa.Boolean()))
