"""What each annotation was offered, and time models that price suggestions."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"

# Work with suggestions had time models of its own, under the person's id plus this.
ASSISTED = 2**40
NO_PRICES = [0.0, 0.0, 0.0, 0.0]


def upgrade() -> None:
    # The regions of older annotations say themselves whether they were suggested.
    op.execute("ALTER TABLE annotations DROP COLUMN assisted")
    op.add_column("annotations", sa.Column("shown", sa.JSON()))
    run = op.get_bind().execute
    for project, stored in run(sa.text("SELECT project_id, fit FROM models")).all():
        fit = json.loads(stored)
        fit["team_times"] += NO_PRICES if fit["team_times"] else []
        by_key = sorted(fit["personal_times"].items(), key=lambda each: -int(each[0]))
        fit["personal_times"] = {int(key) % ASSISTED: own + NO_PRICES for key, own in by_key}
        change = sa.text("UPDATE models SET fit = :fit WHERE project_id = :project")
        run(change, {"fit": json.dumps(fit), "project": project})
