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
        scenario=comparison.scenario,
        simulated_times=comparison.annotator.seconds is not None,
        setting=findings.setting(comparison),
        verdicts=[findings.recommendation(comparison), *findings.focus_lines(comparison)],
        caveats=[*findings.warnings(comparison), *findings.caveats(comparison)],
        tables=[(findings.COLUMNS, findings.rows(comparison)), findings.question_table(comparison)],
        horizon=findings.duration(comparison.seconds),
        spread=plots.SPREAD,
        by_time=plots.curves_svg(comparison, "seconds"),
        by_labels=plots.curves_svg(comparison, "labels"),
    )
