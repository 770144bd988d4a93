"""Label new text with a model from `labelthrift export-model`. These names are public."""

from labelthrift.core.errors import LabelthriftError
from labelthrift.model.exported import load
from labelthrift.model.public import Answer, Model, Prediction, Span

__all__ = ["Answer", "LabelthriftError", "Model", "Prediction", "Span", "load"]
