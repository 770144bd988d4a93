"""Follow a project's audit: which of its tasks wait, what it shows, and whether it still holds."""

from collections.abc import Mapping, Sequence

from labelthrift.core.values import Judgement
from labelthrift.evaluation.audit import Snapshot, updated
from labelthrift.features.recipe import FEATURES_VERSION
from labelthrift.store.label_table import judgements_of
from labelthrift.store.projects import ProjectStore
from labelthrift.store.tables import Project


def snapshot_of(
    project: Project, judgements: Sequence[Judgement], contents: Mapping[int, object]
) -> Snapshot:
    """Gather all that an audit freezes: the work, the texts, the questions and the setup."""
    options = project.options
    setup = (
        options.lead,
        options.no_training_from,
        options.learn_from,
        options.llm,
        FEATURES_VERSION,
    )
    return Snapshot(judgements, contents, project.questions, setup)


def follow_audit(store: ProjectStore, project: Project) -> None:
    """Bring the audit up to date with our copy. The caller holds the lock of rounds."""
    audit = project.audit
    if audit and not (audit.stale or project.is_partly_read):
        snapshot = snapshot_of(project, judgements_of(store), store.mirror.contents())
        project.audit = updated(audit, snapshot, store.mirror.tasks)
        if project.audit != audit:
            store.save(audit=project.audit)
