"""A project's outcome as one page that needs no other file, and holds none of its texts."""

from importlib.resources import files

from labelthrift.reporting.status import Status
from labelthrift.web.chart import curve_svg
from labelthrift.web.templates import render


def final_report(status: Status) -> str:
    style = files("labelthrift.web").joinpath("static/dashboard.css").read_text(encoding="utf-8")
    return render("report", status=status, style=style, chart=curve_svg(status.measured))
