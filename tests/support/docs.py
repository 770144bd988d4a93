"""The examples in the manual."""

import re
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"
SCRIPTS = DOCS.parent / "examples"


def blocks(text, language):
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def examples(page, language):
    return blocks((DOCS / page).read_text(encoding="utf-8"), language)


def example(page, containing, language="python"):
    return next(each for each in examples(page, language) if containing in each)
