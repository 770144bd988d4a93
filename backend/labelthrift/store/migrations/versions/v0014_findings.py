"""Findings in place of sentences, the manager's talks, and the files of each change of options."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"

# The level of the findings that each list of sentences becomes. Warnings about people who worked
# outside the queues did not say whom they named, so the next round finds those again.
LEVELS = {"warnings": "warning", "notes": "note", "data_notes": "data"}


def upgrade() -> None:
    op.add_column("projects", sa.Column("talked", sa.Text()))
    op.add_column("changes", sa.Column("files", sa.JSON()))
    run = op.get_bind().execute
    for project, stored in run(sa.text("SELECT id, report FROM projects")).all():
        report = json.loads(stored)
        report["findings"] = [
            {"code": "remark", "text": sentence, "level": level}
            for key, level in LEVELS.items()
            for sentence in report.pop(key, ())
        ]
        if report.pop("strays", None):
            report["inputs"] = ""
        change = sa.text("UPDATE projects SET report = :report WHERE id = :project")
        run(change, {"report": json.dumps(report), "project": project})
