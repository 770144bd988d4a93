"""A project's audit, and the frozen models that an audit or a promise is about."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    op.execute("ALTER TABLE projects RENAME COLUMN audit TO recount")
    op.add_column("projects", sa.Column("audit", sa.Text()))
    op.create_table(
        "frozen_models",
        sa.Column("purpose", sa.Text(), primary_key=True),
        sa.Column("project_id", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("facets", sa.Text(), nullable=False),
        sa.Column("recipe", sa.Text(), nullable=False),
        sa.Column("label_schema", sa.Text(), nullable=False),
        sa.Column("arrays", sa.LargeBinary(), nullable=False),
        sa.Column("fit", sa.Text(), nullable=False),
    )
    # A promise was about the model as it stood.
    columns = "project_id, facets, recipe, label_schema, arrays, fit"
    op.execute(
        f"INSERT INTO frozen_models (purpose, {columns}) SELECT 'promise', {columns} FROM models"
    )
