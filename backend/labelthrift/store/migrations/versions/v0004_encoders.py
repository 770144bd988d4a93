"""Encoders and their vectors. Projects connected before keep their learner and strategy."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    for name in ("encoding", "found_language"):
        op.add_column("projects", sa.Column(name, sa.Text()))
    op.create_table(
        "vectors",
        sa.Column("project_id", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("kind", sa.Text(), primary_key=True),
        sa.Column("text_hash", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("claimed_at", sa.Double()),
        sa.Column("items", sa.BigInteger(), nullable=False),
        sa.Column("codes", sa.LargeBinary()),
    )
    op.create_index(
        "ix_vectors_claims", "vectors", ["project_id", "kind", "claimed_at", "text_hash"]
    )
    if op.get_context().dialect.name == "postgresql":
        # Or its planner would keep samples of them, which outlive a purge.
        op.execute("ALTER TABLE vectors ALTER codes SET STATISTICS 0")
    run = op.get_bind().execute
    for table, rows in (
        ("projects", "created_at IS NOT NULL"),
        ("changes", "1 = 1"),
        ("rounds", "1 = 1"),
    ):
        for old in run(sa.text(f"SELECT DISTINCT options FROM {table}")).scalars().all():
            options = json.loads(old)
            options |= {"encoder": "none", "strategy": options.get("strategy") or "papers"}
            change = sa.text(f"UPDATE {table} SET options = :new WHERE options = :old AND {rows}")
            run(change, {"new": json.dumps(options), "old": old})
