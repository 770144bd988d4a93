"""What people are told about their data, in the same words by `status` and by `simulate`."""

from collections.abc import Mapping

from labelthrift.core.questions import Question, TaskType
from labelthrift.core.repairs import Repair
from labelthrift.findings import Finding, finding, say

# A repair becomes a warning once it touches this many of the spans and answers.
FEWEST_TO_WARN = 5
# It must also touch this share of them, since every project has a few slips.
LEAST_SHARE_TO_WARN = 0.2
# For each repair that can become a warning, the code of its likely cause.
CAUSES: dict[str, str] = {
    Repair.MOVED: "cause-moved",
    Repair.LOST: "cause-lost",
    Repair.ALIGNED: "cause-aligned",
    Repair.NO_TOKENS: "cause-no-tokens",
    Repair.OVERLAPPING: "cause-overlapping",
    Repair.UNKNOWN_LABEL: "cause-unknown-label",
    Repair.UNKNOWN_CLASS: "cause-unknown-class",
    Repair.NOT_GIVEN: "cause-not-given",
}


def counted(counts: Mapping[str, int]) -> list[Finding]:
    """Say how often each kind of data was set aside or repaired, if it ever was."""
    return [
        finding("counted", what=what[0].upper() + what[1:], count=count)
        for what, count in counts.items()
        if count
    ]


def count_notes(counts: Mapping[str, int]) -> list[str]:
    return [*map(str, counted(counts))]


def repair_warnings(counts: Mapping[str, int], marks: int) -> list[Finding]:
    """Warn of each repair that touches many labels.

    `marks` is how many spans and answers the learners were given.
    """
    total = marks + counts.get(Repair.LOST, 0)
    return [
        finding("many-repairs", count=counts[what], what=what, cause=say(cause))
        for what, cause in CAUSES.items()
        if counts.get(what, 0) >= max(FEWEST_TO_WARN, LEAST_SHARE_TO_WARN * total)
    ]


def guessing_warning(question: Question) -> Finding:
    """Warn that the question's model is no better than guessing."""
    model = f'The model of "{question.name}"' if question.name else "The model"
    code = "guessing-spans" if question.job is TaskType.SPANS else "guessing-classes"
    return finding(code, model=model)
