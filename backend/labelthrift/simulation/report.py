"""A comparison as one HTML page that needs no other file."""

from itertools import combinations

from jinja2 import Environment, PackageLoader, StrictUndefined

from labelthrift.core.direction import without_direction_controls
from labelthrift.simulation import findings, plots
from labelthrift.simulation.comparison import Comparison
from labelthrift.simulation.curves import paired_p
from labelthrift.strategies.registry import RANDOM


def report_html(comparison: Comparison, file_name: str) -> str:
    loader = PackageLoader("labelthrift.simulation", ".")
    templates = Environment(
        loader=loader,
        autoescape=True,
        finalize=without_direction_controls,
        undefined=StrictUndefined,
    )
    areas = {name: comparison.alcs(name) for name in comparison.runs if name != RANDOM}
    pairs = [
        (one, other, (areas[one] - areas[other]).mean(), paired_p(areas[one], areas[other]))
        for one, other in combinations(areas, 2)
    ]
    return templates.get_template("report.html").render(
        file_name=file_name,
        scenario=comparison.scenario,
        simulated_times=comparison.annotator.seconds is not None,
        setting=findings.setting(comparison),
        verdicts=[findings.recommendation(comparison), *findings.verdicts(comparison)],
        caveats=[*findings.warnings(comparison), *findings.caveats(comparison)],
        tables=[(findings.COLUMNS, findings.rows(comparison)), findings.question_table(comparison)],
        horizon=findings.duration(comparison.seconds),
        pairs=pairs,
        spread=plots.SPREAD,
        by_time=plots.curves_svg(comparison, "seconds"),
        by_labels=plots.curves_svg(comparison, "labels"),
    )
