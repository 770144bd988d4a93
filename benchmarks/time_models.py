"""How well each model predicts real lead times, as `labelthrift cost` measures it."""

from benchmarks.corpora import TIMED, Corpora
from benchmarks.tables import markdown
from labelthrift.offline.cost.study import CostStudy
from labelthrift.offline.files.reader import read_export


def measure(corpora: Corpora) -> str:
    rows = []
    for name, language in TIMED.items():
        cost = CostStudy(read_export(corpora.folder / "timed" / f"{name}.json"), language).cost()
        known, expected = cost.error_factor, cost.error_factor_unlabelled
        fitted = (f"{known[fit]:.2f} ({expected[fit]:.2f})" for fit in ("least-squares", "robust"))
        rows.append(
            (name, f"{cost.annotations:,}", cost.annotators, f"{known['median']:.2f}", *fitted)
        )
    return markdown(("", "Annotations", "People", "Constant", "`least-squares`", "`robust`"), rows)
