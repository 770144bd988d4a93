"""What the checks found."""

from collections.abc import Callable
from typing import Literal

from pydantic import BaseModel, computed_field

from labelthrift.core.errors import LabelthriftError

Remedy = Literal["connect", "round"]


class RepairableError(LabelthriftError):
    def __init__(self, message: str, repair: Remedy) -> None:
        super().__init__(message)
        self.repair = repair


class Check(BaseModel):
    name: str
    project: int | None
    outcome: Literal["passed", "failed", "skipped"]
    finding: str  # of a failure, the cause and the fix
    repair: Remedy | None = None  # what fixes it, if labelthrift can


class Diagnosis(BaseModel):
    """The keys are public: add, and never rename."""

    checks: list[Check] = []

    @computed_field  # type: ignore[prop-decorator]
    @property
    def ok(self) -> bool:
        return all(check.outcome != "failed" for check in self.checks)

    def run(
        self,
        name: str,
        look: Callable[[], str],
        after: tuple[str, ...] = (),
        project: int | None = None,
    ) -> bool:
        """A check is skipped unless those that it comes `after` passed, so one cause shows once."""
        check = Check(name=name, project=project, outcome="skipped", finding="")
        unmet = [
            each
            for each in self.checks
            if each.name in after and each.project in (None, project) and each.outcome != "passed"
        ]
        if unmet:
            first = unmet[0]
            waiting = f'Not checked until "{first.name}" passes.'
            check.finding = first.finding if first.outcome == "skipped" else waiting
        else:
            try:
                check.finding, check.outcome = look(), "passed"
            except LabelthriftError as error:
                check.finding, check.outcome = str(error), "failed"
                check.repair = error.repair if isinstance(error, RepairableError) else None
        self.checks.append(check)
        return check.outcome == "passed"
