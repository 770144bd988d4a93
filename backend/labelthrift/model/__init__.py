"""Label new text with a model from `labelthrift export-model`. These names are public."""

from labelthrift.corpus.values import Answer, Span
from labelthrift.errors import LabelthriftError
from labelthrift.model.exported import Model, Prediction, load

__all__ = ["Answer", "LabelthriftError", "Model", "Prediction", "Span", "load"]
