"""Label new text with a model from `labelthrift export-model`. These names are public."""

from labelthrift.core.errors import LabelthriftError
from labelthrift.core.values import Answer, Span
from labelthrift.model.exported import Model, load

__all__ = ["Answer", "LabelthriftError", "Model", "Prediction", "Span", "load"]
