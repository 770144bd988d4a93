"""The tasks that are served again, and a manager's requests for that."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.add_column("projects", sa.Column("reopened", sa.Text()))
    op.add_column("reviews", sa.Column("redo_after", sa.BigInteger()))
    op.add_column("reviews", sa.Column("doubted", sa.BigInteger()))
