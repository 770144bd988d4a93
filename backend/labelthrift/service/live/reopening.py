"""Have Label Studio serve a labelled task again, and undo that afterwards.

It serves a task until as many people have labelled it as its `overlap` says. So that number is
raised by one, and nothing else of the task changes.
"""

from collections import defaultdict
from collections.abc import Collection

from labelthrift.labelstudio.api import tasks
from labelthrift.labelstudio.api.client import Studio
from labelthrift.labelstudio.api.projects import RemoteProject, apply_overlap_again
from labelthrift.service.store.mirror import Mirror
from labelthrift.service.store.projects import ProjectStore
from labelthrift.service.store.records import Reopened
from labelthrift.service.store.tables import Project


def reopen_only(
    studio: Studio,
    remote: RemoteProject,
    store: ProjectStore,
    project: Project,
    wanted: Collection[int],
) -> None:
    """Safe to repeat and to cut short: a task's own overlap is on record before it is changed."""
    known = dict(project.reopened or {})
    if not (wanted or known):
        return
    authors, finishers = defaultdict(set), defaultdict(set)
    for row in Mirror(store.database, store.id).before([*wanted, *known]).annotations:
        authors[row.task_id].add(row.annotator)
        if not row.skipped:
            finishers[row.task_id].add(row.annotator)

    def save() -> None:
        if known != (project.reopened or {}):
            store.save_reopened(dict(known))
            project.reopened = dict(known)

    outdated = {task: each for task, each in known.items() if each.of_project != remote.overlap}
    if outdated and all(each.own == each.of_project == 1 for each in outdated.values()):
        apply_overlap_again(studio, remote)  # the manager's change has reached only our tasks
    known |= dict.fromkeys(outdated, Reopened(remote.overlap, remote.overlap))
    new = tasks.overlaps_of(studio, store.id, sorted({*wanted} - known.keys()))
    known |= {task: Reopened(overlap, remote.overlap) for task, overlap in new.items()}
    save()
    for task, each in list(known.items()):
        if task not in wanted:
            if each.ours != each.own:
                tasks.set_overlap(studio, task, each.own, len(finishers[task]) >= each.own)
            del known[task]
        # Skips count too, because a project may be set to take a skip as finishing a task.
        elif each.ours != (ours := max(each.own, len(authors[task]) + 1)):
            if (each.ours or each.own) != ours:
                tasks.set_overlap(studio, task, ours, is_labelled=False)
            known[task] = Reopened(each.own, remote.overlap, ours)
    save()
