"""What the checks found."""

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
    """The outcome of every check. The keys are public: add, and never rename."""

    checks: list[Check]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def ok(self) -> bool:
        return all(check.outcome != "failed" for check in self.checks)
