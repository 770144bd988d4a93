"""What people are told about their data, in the same words by `status` and by `simulate`."""

from collections.abc import Mapping

from labelthrift.core.bio import Repair
from labelthrift.core.questions import LeftOut, TaskType
from labelthrift.labelstudio.quotes import SpanProblem

# A repair becomes a warning once it touches this many of the spans and answers.
FEWEST_TO_WARN = 5
# It must also touch this share of them, since every project has a few slips.
LEAST_SHARE_TO_WARN = 0.2
CAUSES: dict[str, str] = {
    SpanProblem.MOVED: "Whatever imported them probably counted line breaks or emoji in another "
    "way. The model learns the quoted words, but the editor and exports show the wrong ones.",
    SpanProblem.LOST: "The texts were probably changed after they were labelled. Import the "
    "annotations again with the texts that they were made on.",
    Repair.ALIGNED: "Either their offsets are shifted, or the texts are split into words by the "
    "rules of another language. Check a few spans in the editor, and check the language.",
    Repair.NO_TOKENS: "Their offsets probably belong to other texts. Check how they were imported.",
    Repair.OVERLAPPING: "Spans inside spans of the same label cannot be learned. Give the inner "
    "ones a label of their own.",
    Repair.UNKNOWN_LABEL: "A label was probably renamed or removed in the labelling config. Put it "
    "back, or rename it in the annotations too.",
    LeftOut.UNKNOWN_CLASS: "A class was probably renamed or removed in the labelling config. "
    "Put it back, or rename it in the annotations too.",
    LeftOut.NOT_GIVEN: "Either people change the given spans, or links join different sentences, "
    "which is not learned. If they mark the spans themselves, name both the tag of the spans and "
    "the other question in --control.",
}


def count_notes(counts: Mapping[str, int]) -> list[str]:
    return [f"{what[0].upper()}{what[1:]}: {count:,}." for what, count in counts.items() if count]


def repair_warnings(counts: Mapping[str, int], marks: int) -> list[str]:
    """Warn of each repair that touches many labels.

    `marks` is how many spans and answers the learners were given.
    """
    total = marks + counts.get(SpanProblem.LOST, 0)
    return [
        f"Many labels are in doubt: {counts[what]:,} {what}. {cause}"
        for what, cause in CAUSES.items()
        if counts.get(what, 0) >= max(FEWEST_TO_WARN, LEAST_SHARE_TO_WARN * total)
    ]


def guessing_warning(name: str, job: TaskType) -> str:
    causes = (
        "the spans are long or differ from text to text, or their offsets are wrong"
        if job is TaskType.SPANS
        else "the answer is not in the words of the text, or annotators disagree"
    )
    whose = f'The model of "{name}"' if name else "The model"
    return (
        f"{whose} is no better than guessing so far, so its order saves no time yet. It may need "
        f"more examples. Otherwise {causes}. Check a few annotations."
    )
