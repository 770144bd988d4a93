"""The file that says what a training set holds, and which files beside it are ours to replace."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path

from pydantic import BaseModel, ValidationError

from labelthrift.core.errors import LabelthriftError
from labelthrift.evaluation.promise import Promise
from labelthrift.labelstudio.schema import Schema
from labelthrift.reporting.audits import AuditStatus
from labelthrift.shipping.finished import Finished
from labelthrift.shipping.splits import Split, Splits
from labelthrift.store.tables import Project


class _Written(BaseModel):
    """The keys by which we know a manifest of our own."""

    project: int
    written_at: str
    test_split: str | None
    files: dict[str, str]
    sha256: dict[str, str]


def own_files(manifest: Path, beside: Sequence[Path]) -> dict[str, str]:
    """The digests of what we wrote here before. Refuses if one of these files is somebody's own."""
    try:
        digests = _Written.model_validate_json(manifest.read_bytes()).sha256
    except FileNotFoundError:
        digests = {}
    except ValidationError:
        raise _in_the_way(manifest) from None
    for file in beside:
        if file.exists() and digests.get(file.name) != _digest(file.read_bytes()):
            raise _in_the_way(file)
    return digests


def manifest_of(
    project: Project,
    schema: Schema,
    promised: Promise | None,
    audit: AuditStatus | None,
    tasks: Sequence[Finished],
    splits: Splits,
    files: Mapping[Split, tuple[Path, bytes]],
    digests: Mapping[str, str],
) -> bytes:
    """Write the manifest of a training set as JSON: its files, questions and tasks.

    `digests` are carried on, because sets of other formats share the manifest's name.
    """
    sizes = Counter(splits.of_tasks)
    manifest = {
        "project": project.id,
        "title": project.title,
        "written_at": datetime.now(UTC).isoformat(timespec="seconds"),
        "files": {split: path.name for split, (path, _) in files.items()},
        "sha256": {**digests, **{path.name: _digest(content) for path, content in files.values()}},
        "sizes": {split: sizes[split] for split in Split},
        "test_split": splits.tested_on,
        "questions": [
            {"control": question.name, "job": question.job, "labels": question.labels}
            for question in schema.questions
        ],
        "promise": promised and asdict(promised),
        "audit": audit and audit.model_dump(mode="json"),
        "annotators": project.report.names,
        "tasks": [_entry(*pair) for pair in zip(tasks, splits.of_tasks, strict=True)],
    }
    return json.dumps(manifest, ensure_ascii=False, indent=1).encode()


def _entry(task: Finished, split: Split) -> dict[str, object]:
    """Describe one task for the manifest: its split, and where its labels come from."""
    entry: dict[str, object] = {"id": task.task.id, "split": split, "labelled_by": task.labelled_by}
    entry |= task.provenance
    if task.resolved:
        entry |= {
            "annotator": task.resolved.counting.owner,
            "annotation": task.resolved.counting.id,
        }
    elif task.source:
        entry["confidence"] = task.sureness
    return entry if task.trusted is None else entry | {"trusted": task.trusted}


def _digest(content: bytes) -> str:
    return sha256(content).hexdigest()


def _in_the_way(file: Path) -> LabelthriftError:
    """Make the error that refuses to replace a file which is not as we wrote it."""
    return LabelthriftError(
        f"{file} would be replaced, and it is not as labelthrift wrote it. Move it, or give --out "
        "another name."
    )
