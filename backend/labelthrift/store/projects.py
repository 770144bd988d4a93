"""One project's row, its round state and its history."""

import time
from collections.abc import Mapping
from dataclasses import replace

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from labelthrift.core.errors import LabelthriftError, NotConnectedError
from labelthrift.core.hashing import fingerprint
from labelthrift.core.questions import TaskType
from labelthrift.core.selections import NONE
from labelthrift.core.uploads import Upload
from labelthrift.evaluation.records import Basis
from labelthrift.labelstudio.ordering import Ordering
from labelthrift.labelstudio.schema import Schema
from labelthrift.options import OPTIONS
from labelthrift.store import jobs
from labelthrift.store.database import Database, JobKind
from labelthrift.store.handed import HandedTasks
from labelthrift.store.history import History
from labelthrift.store.llm_answers import LlmAnswers
from labelthrift.store.mirror import Mirror
from labelthrift.store.records import Bookmark, ChangedIn, Encoding, Entry, Fit, Link, Report
from labelthrift.store.reviews import Reviews
from labelthrift.store.rows import ProjectRows
from labelthrift.store.tables import (
    Base,
    Change,
    Job,
    PastRound,
    Progress,
    Project,
    StoredModel,
    StoredUpload,
)
from labelthrift.training.state import RoundState


class ProjectStore(ProjectRows):
    """Each write sets only its own columns, so a round never undoes what a command changed."""

    def __init__(self, database: Database, project_id: int) -> None:
        super().__init__(database, project_id)
        self.id = project_id
        self.history = History(database, project_id)
        self.mirror = Mirror(database, project_id)
        self.reviews = Reviews(database, project_id)
        self.llm_answers = LlmAnswers(database, project_id)
        self.handed = HandedTasks(database, project_id)

    def wake(self) -> None:
        """Ask for a round, if the project is connected."""
        jobs.wake(self.database, [self.id])

    def request(self, kind: JobKind, at_once: bool = False) -> None:
        """Ask for a job. With `at_once`, it skips its rest and any pause after a failure."""
        hurry = {"attempts": 0, "not_before": 0.0} if at_once else {}
        jobs.set_columns(self.database, self.id, kind, wanted=Job.wanted + 1, **hurry)

    def basis(self) -> Basis:
        """The project's revision and its kind of model, from which anything new would be made."""
        revision = self.database.value(select(Project.revision).filter_by(id=self.id))
        fit = self.fit()
        return Basis(revision or 0, fit.model_kind if fit else "")

    def fit(self) -> Fit | None:
        """Read what is known of the project's model without loading it. None if there is none."""
        return self._value(StoredModel.fit) or None

    def last_schema(self) -> Schema | None:
        """The project's schema as it was last read. After `connect`, only its model knows it."""
        bookmark = self.database.value(select(Project.bookmark).filter_by(id=self.id))
        return bookmark.schema if bookmark else self._value(StoredModel.schema) or None

    def uploads(self) -> list[Upload]:
        """Load the files that the project starts from."""
        return self.database.values(self._select(StoredUpload.content).order_by("option"))

    def uploads_fingerprint(self) -> str:
        """Fingerprint the project's uploaded files, without loading them."""
        return " ".join(self.database.values(self._select(StoredUpload.digest).order_by("option")))

    def find(self) -> Project | None:
        """Load the project's row, or give None if there is none."""
        with self.database.transaction() as session:
            return session.get(Project, self.id)

    def get(self) -> Project:
        """Load the project's row. Raises if the project was never connected."""
        project = self.find()
        if project and project.created_at is not None:
            return project
        if project and project.error:
            raise LabelthriftError(f"Project {self.id} could not be connected. {project.error}")
        raise self.not_connected()

    def passages(self) -> int | None:
        """Give the id of the project that has this one's passages, if it was split."""
        return max(
            self.database.values(select(Project.id).filter_by(split_from=self.id)), default=None
        )

    def not_connected(self) -> NotConnectedError:
        if passages := self.passages():
            return NotConnectedError(
                f"Project {self.id} is not connected, but was split. Give --project {passages}, "
                "which has its passages."
            )
        return NotConnectedError(
            f"Project {self.id} is not connected in the database {self.database.name}. Run "
            f"`labelthrift connect --project {self.id} --backend-url URL` with the server's "
            "address, or give this command the same MODEL_DIR and DATABASE_URL as the server."
        )

    def save(self, **columns: object) -> None:
        """Set these columns of the project's row, and no others."""
        self.database.write(self._update_project.values(columns))

    def ensure(self) -> None:
        """Create the rows of the project, its progress and its rounds, where they are missing."""
        insert = self.database.insert_if_absent
        self.database.write(
            insert(Project).values(id=self.id),
            insert(Progress).values(project_id=self.id),
            insert(Job).values(project_id=self.id, kind=JobKind.ROUND),
        )

    def erase(self) -> None:
        """Delete the project's rows from every table."""
        tables = (table for table in Base.metadata.sorted_tables if "project_id" in table.c)
        self.database.write(
            *(delete(table).filter_by(project_id=self.id) for table in tables),
            delete(Project).filter_by(id=self.id),
        )

    def change_options(
        self, changes: Mapping[str, object], source: ChangedIn, job: TaskType | None = None
    ) -> None:
        """Apply the changes to the options as they are now, and start a round."""
        latest = self._select(Change.options).order_by(Change.id.desc())
        with self.locked() as (session, project):
            trained_with = project.options.for_training()
            project.options = project.options.changed(changes)
            project.job = job or project.job
            project.options.check_fit(project.job)
            if project.options.encoder == NONE:  # so that the next encoder is chosen afresh
                project.encoding = None
            files = [name for name in changes if OPTIONS[name].kind == "file"]
            new_files = [name for name in files if isinstance(changes[name], Upload)]
            if new_files or project.options.for_training() != trained_with:
                project.revision += 1
            for name in files:
                session.execute(delete(StoredUpload).filter_by(project_id=self.id, option=name))
            for name in new_files:
                file = changes[name]
                session.add(
                    StoredUpload(
                        project_id=self.id, option=name, digest=fingerprint(file), content=file
                    )
                )
            # The history gets an entry only if something has really changed.
            if new_files or session.scalar(latest.limit(1)) != project.options:
                change = Change(
                    at=time.time(),
                    source=source,
                    options=project.options,
                    files=new_files,
                    project_id=self.id,
                )
                session.add(change)
            self._request_round(session)

    def swap_extra_params(self, asked: dict[str, str]) -> dict[str, str]:
        """Store these extra params, and return the earlier ones.

        Of two callers at once, only one sees a difference.
        """
        with self.locked() as (_, project):
            before = project.extra_params
            project.extra_params = asked
            return before or {}

    def link(self, link: Link, title: str, created_at: str) -> None:
        """Connect the project, and have the next round read all of it."""
        with self.locked() as (session, project):
            self._request_round(session)
            if project.link is None:
                project.report = Report(round=project.report.round)
            project.link = link
            project.title = title
            project.created_at = created_at
            project.bookmark = None
            project.adopt = False
            project.error = None
            project.sweep_at = None
            if project.found_language:  # look again, and keep it until then
                project.found_language = replace(project.found_language, tasks=0)

    def unlink(self, report: Report) -> None:
        """Mark the project as disconnected, with this last report. Its work and controls stay."""
        self.save_state(self.progress().state.paused(), None)
        self.save(link=None, adopt=False, extra_params=None, report=report, error=None)

    def sweep_later(self, at: float | None) -> None:
        """Set when to delete the predictions that were left for open editors. None is never."""
        self.save(sweep_at=at)
        jobs.set_columns(
            self.database, self.id, JobKind.ROUND, timer_at=at, attempts=0, not_before=0.0
        )

    def add_to_encoding(self, news: Encoding) -> Encoding | None:
        """Merge one worker's news into the record of how far encoding has come.

        Several workers report at once, so none may undo another's choice or progress. Returns what
        holds now, or None if the project asks for another encoder meanwhile.
        """
        with self.locked() as (_, project):
            if news.asked != project.asked_encoder:
                return None
            old = project.current_encoding or news
            project.encoding = replace(
                news,
                encoder=old.encoder or news.encoder,
                is_ready=old.is_ready or news.is_ready,
                wanted=news.wanted or old.wanted,
                tokens_per_second=old.tokens_per_second or news.tokens_per_second,
            )
            return project.encoding

    def save_bookmark(self, bookmark: Bookmark) -> None:
        """Save how far the project is read. A change of its schema counts as a revision."""
        with self.locked() as (_, project):
            if project.bookmark and project.bookmark.schema != bookmark.schema:
                project.revision += 1
            project.bookmark = bookmark

    def save_ordering(
        self, original: Ordering | None, imposed: Ordering | None, restored_at: float | None
    ) -> None:
        """Save the project's own settings, those that we set, and when we last reset them."""
        self.save(original=original, imposed=imposed, restored_at=restored_at)

    def note_round_ended(self, begun: Project, error: str | None = None) -> None:
        """Record how a round ended. `begun` is the project as that round found it."""
        self.save(error=error, **({} if error else {"looked_at": time.time()}))
        # A project that was offered for adoption has now been looked at.
        if begun.adopt:
            self.save(adopt=False)

    def is_missing(self) -> bool:
        """Whether its rounds have stopped, because Label Studio no longer has the project."""
        project = self.get()
        rounds = jobs.of_project(self.database, self.id)[JobKind.ROUND]
        return bool(project.link and project.error and not (rounds.timer_at or rounds.is_pending))

    def offer_for_adoption(self) -> None:
        """Have a round look whether the backend was added in Label Studio. No-op if connected."""
        with self.locked() as (session, project):
            if project.link is None:
                project.adopt = True
                self._request_round(session)

    def progress(self) -> Progress:
        """Load the last round's state, with our record of the published entries."""
        with self.database.transaction() as session:
            return session.get_one(Progress, self.id)

    def save_state(self, state: RoundState, entries: dict[int, Entry] | None) -> None:
        """Save the round's state, and our record of the published `entries`.

        Pass None for those before writing to Label Studio, so that a crash forces a fresh look.
        """
        with self.database.transaction() as session:
            session.merge(Progress(project_id=self.id, state=state, entries=entries))

    def record_round(self, past: PastRound, report: Report) -> None:
        """Save a finished round and its report, and clear the last round's error."""
        with self.locked() as (session, project):
            project.report = report
            project.error = None
            session.add(past)

    def _request_round(self, session: Session) -> None:
        """Ask for a round at once, since whatever made the last one fail may be mended."""
        rounds = update(Job).filter_by(project_id=self.id, kind=JobKind.ROUND)
        session.execute(rounds.values(wanted=Job.wanted + 1, not_before=0.0))


def known_projects(database: Database) -> list[Project]:
    """The projects that are connected, or once were."""
    query = select(Project).where(Project.created_at.is_not(None))
    return database.values(query.order_by(Project.id))
