"""What has happened to a project: changes of options, rounds, failures and measurements."""

import logging
import time

from sqlalchemy import func, select

from labelthrift.engine.measures.records import Measurement
from labelthrift.service.store.database import Database
from labelthrift.service.store.tables import Change, Failure, PastRound, StoredMeasurement

log = logging.getLogger(__name__)

# It stands in place of a kind of job, for damage that was mended without any failure.
REPAIR = "repair"
# The same failure again within this time is counted, and not listed once more.
SAME_FAILURE_SECONDS = 900


class History:
    def __init__(self, database: Database, project_id: int) -> None:
        self._transaction = database.transaction
        self._id = project_id

    def changes(self) -> list[Change]:
        """The earliest first."""
        query = select(Change).where(Change.project_id == self._id).order_by(Change.id)
        with self._transaction() as session:
            return list(session.scalars(query))

    def latest_rounds(self, count: int) -> list[PastRound]:
        query = select(PastRound).where(PastRound.project_id == self._id)
        with self._transaction() as session:
            return list(session.scalars(query.order_by(PastRound.number.desc()).limit(count)))

    def latest_failures(self, count: int) -> list[Failure]:
        query = select(Failure).where(Failure.project_id == self._id)
        with self._transaction() as session:
            return list(session.scalars(query.order_by(Failure.at.desc()).limit(count)))

    def round_totals(self) -> tuple[int, float]:
        """How many, and their seconds."""
        query = select(func.count(), func.sum(PastRound.seconds)).where(
            PastRound.project_id == self._id
        )
        with self._transaction() as session:
            count, seconds = session.execute(query).one()
            return count, seconds or 0.0

    def failure_counts(self) -> dict[str, int]:
        query = select(Failure.job, func.sum(Failure.times)).filter_by(project_id=self._id)
        with self._transaction() as session:
            return {job: int(sum_) for job, sum_ in session.execute(query.group_by(Failure.job))}

    def note_repair(self, message: str) -> None:
        log.warning("%s", message)
        self.note_failure(REPAIR, message)

    def repairs_since(self, moment: float) -> list[str]:
        query = select(Failure.message).filter_by(project_id=self._id, job=REPAIR)
        with self._transaction() as session:
            return list(session.scalars(query.where(Failure.at > moment).distinct()))

    def note_failure(self, job: str, message: str) -> None:
        now = time.time()
        same = select(Failure).filter_by(project_id=self._id, job=str(job), message=message)
        with self._transaction() as session:
            failure = session.scalar(same.where(Failure.at > now - SAME_FAILURE_SECONDS))
            if failure is None:
                failure = Failure(project_id=self._id, job=str(job), message=message, times=0)
            failure.at, failure.times = now, failure.times + 1
            session.add(failure)

    def measurement(self) -> Measurement:
        with self._transaction() as session:
            row = session.get(StoredMeasurement, self._id)
            return row.figures if row else Measurement()

    def save_measurement(self, figures: Measurement) -> None:
        with self._transaction() as session:
            session.merge(StoredMeasurement(project_id=self._id, figures=figures))
