"""Each project's revision, each author's part of a lead time, and what the server must know."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column(
        "projects", sa.Column("revision", sa.BigInteger(), nullable=False, server_default="0")
    )
    op.add_column("annotations", sa.Column("author_seconds", sa.Double()))
    op.add_column("annotations", sa.Column("edited_by_other", sa.Boolean()))
    op.execute("UPDATE annotations SET author_seconds = lead_time")
    # Any work from the queue counted as assisted. Keep that only where a region says so.
    op.execute(
        sa.text(
            "UPDATE annotations SET assisted = :no "
            "WHERE assisted AND CAST(result AS TEXT) NOT LIKE :origin"
        ).bindparams(no=False, origin='%"origin": "prediction%')
    )
    op.add_column("heartbeat", sa.Column("connecting_as", sa.Text()))
    op.add_column("heartbeat", sa.Column("needs_scrub", sa.Boolean()))
