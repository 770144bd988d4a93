"""A comparison as one HTML page that needs no other file."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from labelthrift.core.direction import without_direction_controls
from labelthrift.simulation import findings, plots
from labelthrift.simulation.comparison import Comparison


def report_html(comparison: Comparison, file_name: str) -> str:
    """Render the comparison's findings and curves. `file_name` is the labelled file's."""
    loader = PackageLoader("labelthrift.simulation", ".")
    templates = Environment(
        loader=loader,
        autoescape=True,
        finalize=without_direction_controls,
        undefined=StrictUndefined,
    )
    return templates.get_template("report.html").render(
        file_name=file_name,
        setting=findings.setting(comparison),
        recommendation=findings.recommendation(comparison),
        remarks=findings.remarks(comparison),
        columns=findings.COLUMNS,
        rows=findings.rows(comparison),
        spread=plots.SPREAD,
        by_time=plots.curves_svg(comparison, "seconds"),
        by_labels=plots.curves_svg(comparison, "labels"),
    )
