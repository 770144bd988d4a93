"""One table of due work, versions for workers' memory, and every record in today's shape."""

import json
import re
from collections.abc import Iterator
from importlib.metadata import version
from typing import Any

import sqlalchemy as sa
from alembic import op

from labelthrift.core.hashing import fingerprint
from labelthrift.model.one_question import schema_of_one_question

revision = "0010"
down_revision = "0009"

CUTS = {"unspaced": False, "pairs": False, "pieces": False, "prefixes": [], "suffixes": []}
# Only a text with one of these can have other tokens, now that emoji are kept whole.
EMOJI_PARTS = re.compile(
    "[\u200d\u20e3\ufe0e\ufe0f\U0001f1e6-\U0001f1ff\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f]"
)
NO_FIT: dict[str, object] = {"version": "", "repairs": {}, "team_times": [], "personal_times": {}}
NO_FIT |= dict.fromkeys(("tokens", "annotations", "tasks", "untimed"), 0)


def upgrade() -> None:
    _move_rounds_to_jobs()
    for table, name in (("projects", "tasks"), ("projects", "work"), ("tasks", "work")):
        column = sa.Column(f"{name}_version", sa.BigInteger(), nullable=False, server_default="0")
        op.add_column(table, column)
    op.create_index("ix_tasks_work", "tasks", ["project_id", "work_version"])
    op.add_column("annotations", sa.Column("has_link", sa.Boolean()))
    _run("UPDATE annotations SET has_link = CAST(result AS TEXT) LIKE :key", key='%"from_id"%')
    _upgrade_projects()
    _upgrade_models()
    if op.get_context().dialect.name == "postgresql":
        # Weights are written in every round, and hardly shrink.
        op.execute("ALTER TABLE models ALTER arrays SET STORAGE EXTERNAL")


def _move_rounds_to_jobs() -> None:
    op.rename_table("chores", "jobs")
    op.execute("ALTER TABLE jobs RENAME COLUMN lane TO kind")
    op.execute("ALTER TABLE failures RENAME COLUMN lane TO job")
    for name in ("timer_at", "waiting_since"):
        op.add_column("jobs", sa.Column(name, sa.Double()))
    op.execute(
        "INSERT INTO jobs (project_id, kind, wanted, done, attempts, not_before, timer_at) "
        "SELECT id, 'round', wanted, done, 0, 0, "
        "CASE WHEN link IS NULL THEN sweep_at ELSE wake_at END FROM projects"
    )
    for name in ("wanted", "done", "wake_at", "retry_at", "waiting_since", "attempts"):
        op.execute(f"ALTER TABLE projects DROP COLUMN {name}")


def _upgrade_projects() -> None:
    for project, bookmark in _documents("projects", "bookmark", key="id"):
        if "control" in bookmark["schema"]:
            bookmark["schema"] = schema_of_one_question(bookmark["schema"])
        if not bookmark.get("searched"):  # it was read for one question, so read all of it again
            bookmark["since"] = 0.0
        # Where there was one question, the project's advice and figures were that question's.
        for name in (tag["question"]["name"] for tag in bookmark["schema"]["tags"][:1]):
            for _, report in _documents("projects", "report", "id", project):
                if "stop_advice" not in report and report.get("stop_advised"):
                    report["stop_advice"] = {
                        name: {"advised": True, "reason": report["stop_reason"]}
                    }
            for _, figures in _documents("measurements", "figures", only=project):
                if "questions" not in figures and figures.get("curve"):
                    f1, labels = figures["curve"][-1]["f1"], figures["labels"]
                    figures["questions"] = [{"control": name, "f1": f1, "labels": labels}]
    for project, found in _documents("projects", "found_cuts", key="id"):
        cuts = found["cuts"] = CUTS | found["cuts"] | {"whole_emoji": True}
        values = tuple(tuple(it) if isinstance(it, list) else it for it in cuts.values())
        for _, encoding in _documents("projects", "encoding", "id", project):
            encoding["asked"] = re.sub(
                r"(?<= )[0-9a-f]{24}$", fingerprint(values), encoding["asked"]
            )
    for _, state in _documents("progress", "state"):
        for classes in state.get("classes", {}).values():
            if [*classes.get("offered_after", ())] == ["linked"]:  # so no kind of link is new
                classes["offered_after"] = {}


def _upgrade_models() -> None:
    for _, schema in _documents("models", "label_schema"):
        if "control" in schema:
            new = schema_of_one_question(schema)
            schema.clear()
            schema.update(new)
    _run("UPDATE models SET fit = :fit WHERE fit IS NULL", fit=json.dumps(NO_FIT))
    query = "SELECT project_id, label_schema, learner, trained_on, fit FROM models"
    for project, stored, learner, trained_on, fit in _run(f"{query} WHERE facets IS NULL").all():
        facet = {"question": json.loads(stored)["tags"][0]["question"], "learner": learner}
        facet |= dict.fromkeys(("tasks", "examples"), json.loads(fit)["tasks"])
        facets = json.dumps([facet | {"trained_on": trained_on}])
        _run("UPDATE models SET facets = :it WHERE project_id = :id", it=facets, id=project)
    with op.batch_alter_table("models") as models:
        for name in ("learner", "trained_on"):
            models.drop_column(name)
        for name in ("facets", "fit"):
            models.alter_column(name, nullable=False)
    for project, recipe in _documents("models", "recipe"):
        if recipe.get("encoder"):
            _keep_vectors(project, recipe)


def _keep_vectors(project: int, recipe: dict[str, Any]) -> None:
    """Their kind is named anew, so that only the texts with emoji must be encoded again."""
    encoder = [recipe["encoder"][name] for name in ("name", "revision", "weights")]
    encoder += [None, None, ["tokenizer.json"], [], 256, ""]  # the fields that it has gained
    cuts = [*(CUTS | recipe.get("cuts", {})).values()][: len(CUTS)]
    tokens = recipe["language"], [*cuts, True], version("spacy")
    kind = fingerprint(json.dumps([encoder, tokens, recipe["job"], recipe.get("jobs", [])]))
    ours = "WHERE project_id = :id"
    kinds = _run(f"SELECT DISTINCT kind FROM vectors {ours}", id=project).all()
    if len(kinds) == 1 and "cuts" in recipe:
        _run(f"UPDATE vectors SET kind = :kind {ours}", kind=kind, id=project)
        tasks = _run(f"SELECT text_hash, text FROM tasks {ours}", id=project)
        unchanged = {each for each, text in tasks if not EMOJI_PARTS.search(text)}
        for (each,) in _run(f"SELECT text_hash FROM vectors {ours}", id=project).all():
            if each not in unchanged:
                _run(f"DELETE FROM vectors {ours} AND text_hash = :hash", id=project, hash=each)


def _documents(
    table: str, column: str, key: str = "project_id", only: int | None = None
) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each project's JSON in this column. It is written back after its turn, if it has changed."""
    for project, stored in _run(f"SELECT {key}, {column} FROM {table}").all():
        if stored is not None and only in (None, project):
            yield project, (document := json.loads(stored))
            if document != json.loads(stored):
                change = f"UPDATE {table} SET {column} = :document WHERE {key} = :project"
                _run(change, document=json.dumps(document), project=project)


def _run(statement: str, **values: object) -> Any:
    return op.get_bind().execute(sa.text(statement), values)
