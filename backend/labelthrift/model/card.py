"""The model card: what a model knows, how it was made and measured, and how to run it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from labelthrift.core.questions import Question
from labelthrift.encoders.choice import LICENCES
from labelthrift.evaluation.records import QuestionScore

FILE = "README.md"


@dataclass(frozen=True)
class Provenance:
    """The work behind a model, and its scores. It holds no text of any task, and nobody's name."""

    annotations: int = 0
    people: int = 0
    hours: float | None = None
    labelled_by_model: int = 0  # further texts that it learned from
    scores: tuple[QuestionScore, ...] = ()  # each with its `f1` and `labels`
    tested_on: str = ""  # such as "77 controls"
    against_lead: bool = False
    warnings: tuple[str, ...] = ()  # the project's findings that put its figures in doubt


def write_card(
    folder: Path,
    kind: str,
    questions: Sequence[Question],
    language: str,
    encoder: str | None,
    provenance: Provenance,
    words_per_second: float | None,
    **details: object,
) -> None:
    """Write the card into the model's folder.

    `kind` names the template that says how to run it, and `details` go to that template.
    """
    templates = Environment(  # this is Markdown, and labels go through `_as_code`
        loader=PackageLoader("labelthrift.model", "cards"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {"code": _as_code, "count": "{:,.0f}".format, "share": _share}
    text = templates.get_template(f"{kind}.md").render(
        questions=questions,
        language=language,
        # A folder's path may hold somebody's name.
        encoder=encoder and (Path(encoder).name if Path(encoder).is_absolute() else encoder),
        licence=encoder and LICENCES.get(encoder),
        made=provenance,
        scores={score.control: score for score in provenance.scores if score.f1},
        words_per_second=words_per_second,
        **details,
    )
    (folder / FILE).write_text(text, encoding="utf-8")


def _as_code(text: str) -> str:
    """Quote a user's text as Markdown code on one line, so that it cannot break a table."""
    return "`" + " ".join(text.split()).replace("`", "'").replace("|", "\\|") + "`"


def _share(value: float | None) -> str:
    return "" if value is None else f"{value:.2f}"
