"""The pages. Every value is escaped."""

import re
import time
from datetime import UTC, datetime

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from labelthrift.core.direction import without_direction_controls
from labelthrift.findings import Finding, audited_text, f1_text, hours_text, say
from labelthrift.options import OPTIONS, ProjectOptions
from labelthrift.reporting.concerns import departure_reason
from labelthrift.web.forms import Refusal, in_field_names


def render(name: str, **values: object) -> str:
    return _TEMPLATES.get_template(f"{name}.html").render(**values)


def _seconds(moment: float | datetime) -> float:
    return moment.timestamp() if isinstance(moment, datetime) else moment


def _utc(moment: float | datetime) -> str:
    return f"{datetime.fromtimestamp(_seconds(moment), UTC):%Y-%m-%d %H:%M:%S} UTC"


def _ago(moment: float | datetime) -> str:
    seconds = time.time() - _seconds(moment)
    for unit, size in (("day", 86_400), ("hour", 3600), ("minute", 60)):
        if (count := int(seconds // size)) > 0:
            return f"{count} {unit}{'s' if count > 1 else ''} ago"
    return "less than a minute ago"


def _with_code(message: str | Finding) -> Markup:
    """Turn a message into safe HTML, with backticks as <code> and flags as their fields' names."""
    # This must be a plain string, since Markup would escape the <code> tags as well.
    escaped = str(escape(in_field_names(str(message))))
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", escaped))


_TEMPLATES = Environment(
    loader=PackageLoader("labelthrift.web"),
    autoescape=True,
    finalize=without_direction_controls,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals["OPTIONS"] = OPTIONS
_TEMPLATES.globals["say"] = say
_TEMPLATES.globals["refusal"] = _TEMPLATES.globals["NO_REFUSAL"] = Refusal()
_TEMPLATES.globals["MAY_BE_AUTO"] = [
    name for name, field in ProjectOptions.model_fields.items() if field.default is None
]
_TEMPLATES.filters |= {
    "departure": departure_reason,
    "ago": _ago,
    "with_code": _with_code,
    "utc": _utc,
    "f1": f1_text,
    "audited": audited_text,
    "hours": hours_text,
    "count": "{:,}".format,
    "seconds": lambda value: "" if value is None else f"{value:,.{int(value < 10)}f} s",
}
