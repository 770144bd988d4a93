"""The examples in the manual."""

import re
from pathlib import Path


def example(page, containing):
    text = (Path(__file__).parents[2] / "docs" / page).read_text(encoding="utf-8")
    return next(
        it for it in re.findall(r"```python\n(.*?)```", text, re.DOTALL) if containing in it
    )
