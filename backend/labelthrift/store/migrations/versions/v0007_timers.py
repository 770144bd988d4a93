"""When a project was last looked at, which no longer follows from its next round."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("projects", sa.Column("looked_at", sa.Double()))
    op.execute("UPDATE projects SET looked_at = wake_at - 30")
