"""What has happened to a project: changes of options, rounds, failures and measurements."""

import logging
import time

from sqlalchemy import func, select

from labelthrift.evaluation.records import Measurement
from labelthrift.store.rows import ProjectRows
from labelthrift.store.tables import Change, Failure, PastRound, StoredMeasurement

log = logging.getLogger(__name__)

# It stands in place of a kind of job, for damage that was mended without any failure.
REPAIR = "repair"
# The same failure again within this time is counted, and not listed once more.
SAME_FAILURE_SECONDS = 900


class History(ProjectRows):
    def changes(self) -> list[Change]:
        """The changes of options, the earliest first."""
        return self.database.values(self._select(Change).order_by(Change.id))

    def latest_failures(self, count: int) -> list[Failure]:
        return self.database.values(self._select(Failure).order_by(Failure.at.desc()).limit(count))

    def round_totals(self) -> tuple[int, float]:
        """Count the rounds, and add up their seconds."""
        return self._count(PastRound), self._value(func.sum(PastRound.seconds)) or 0.0

    def failure_counts(self) -> dict[str, int]:
        """Count the failures so far, by the kind of job."""
        query = self._select(Failure.job, func.sum(Failure.times)).group_by(Failure.job)
        return {job: int(times) for job, times in self.database.rows(query)}

    def note_repair(self, message: str) -> None:
        """Log damage that was mended, and record it for the manager."""
        log.warning("%s", message)
        self.note_failure(REPAIR, message)

    def repairs_since(self, moment: float) -> list[str]:
        """List the distinct messages of the repairs after this moment."""
        messages = self._values(Failure.message, Failure.job == REPAIR, Failure.at > moment)
        return sorted(set(messages))

    def note_failure(self, job: str, message: str) -> None:
        """Record a failure, or count it once more if the same one came lately."""
        now = time.time()
        same = {"project_id": self.project_id, "job": str(job), "message": message}
        recent = select(Failure).filter_by(**same).where(Failure.at > now - SAME_FAILURE_SECONDS)
        with self.database.transaction() as session:
            failure = session.scalar(recent) or Failure(**same, times=0)
            failure.at = now
            failure.times += 1
            session.add(failure)

    def measurement(self) -> Measurement:
        """Load the latest figures, which are empty until the project has been measured."""
        return self._value(StoredMeasurement.figures) or Measurement()

    def save_measurement(self, figures: Measurement) -> None:
        """Store the figures, unless a measurement that began later has overtaken them."""
        with self.locked() as (session, _):
            last = session.get(StoredMeasurement, self.project_id)
            # One that is dated in the future is from a clock that was wrong.
            if last and (figures.measured_at or 0) < (last.figures.measured_at or 0) <= time.time():
                return
            session.merge(StoredMeasurement(project_id=self.project_id, figures=figures))
