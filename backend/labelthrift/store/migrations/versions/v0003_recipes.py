"""Each model's learner and recipe, and every option in the extra params."""

import json
import re

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("projects", sa.Column("extra_params", sa.Text()))
    for name in ("learner", "recipe"):
        op.add_column("models", sa.Column(name, sa.Text(), nullable=False, server_default=""))
    run = op.get_bind().execute
    for row in run(
        sa.text("SELECT id, asked_strategy FROM projects WHERE asked_strategy > ''")
    ).all():
        asked = {"?": ""} if row.asked_strategy == "?" else {"strategy": row.asked_strategy}
        run(
            sa.text("UPDATE projects SET extra_params = :asked WHERE id = :id"),
            {"asked": json.dumps(asked), "id": row.id},
        )
    for row in run(
        sa.text("SELECT m.*, report FROM models m JOIN projects ON id = project_id")
    ).all():
        job = json.loads(row.label_schema).get("job", "spans")
        # Format 0002 names the tagger with its version. Format 0001 has only the round's report.
        tagger = re.search(
            r", (\w+_core_\w+) (\S+)$", json.loads(row.fit or "{}").get("tokenizer", "")
        )
        recipe = {
            "job": job,
            "language": row.language,
            "tagger": tagger and tagger[1] if row.fit else json.loads(row.report).get("tagger"),
            "tagger_version": tagger and tagger[2],
            "features_version": row.features_version,
        }
        run(
            sa.text(
                "UPDATE models SET learner = :learner, recipe = :recipe WHERE project_id = :id"
            ),
            {
                "learner": "crf" if job == "spans" else "svm",
                "recipe": json.dumps(recipe),
                "id": row.project_id,
            },
        )
    op.drop_column("projects", "asked_strategy")
    op.drop_column("models", "language")
    op.drop_column("models", "features_version")
