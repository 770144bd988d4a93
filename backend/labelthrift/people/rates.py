"""How often somebody errs, and so how likely their answer is under each true one."""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import Literal, NamedTuple

Concern = Literal["unread", "misses", "mislabels"]


class Outcome(IntEnum):
    """What an annotator must have done to an item, if a certain answer is the true one."""

    MISSED = 0  # gave nothing where there is something
    SWAPPED = 1  # gave another label
    INVENTED = 2  # gave something where there is nothing
    MOVED = 3  # began or ended a span at another word
    KEPT = 4  # gave the right label
    LEFT = 5  # rightly gave nothing
    FORCED = 6  # had no choice left, as in the rest of a span that was missed
    UNASKED = 7  # was not offered the label


class Rates(NamedTuple):
    """The chance of each wrong outcome, where it can happen."""

    missed: float
    swapped: float
    invented: float
    moved: float


# The rates of a label that is right by definition. They are above 0 to keep logarithms finite.
CERTAIN = Rates(1e-7, 1e-7, 1e-7, 1e-7)
# Even careful people slip this often, so no estimate goes lower.
CAREFUL = Rates(0.01, 0.01, 0.0005, 0.005)


@dataclass(frozen=True)
class TeamRates:
    """Everybody's rates for one facet of a question. It is stored with the round's state."""

    team: Rates = CAREFUL  # for somebody who is new
    personal: dict[int, Rates] = field(default_factory=dict)
    annotations: int = 0  # how many the project had when they were estimated
    # Somebody errs so much more than another that learning allows for it.
    are_fallible: bool = False
    hasty: int = 0  # how many of those annotations were hasty

    def of(self, person: int) -> Rates:
        """Give somebody's rates, or the team's if they have none of their own yet."""
        return self.personal.get(person, self.team)
