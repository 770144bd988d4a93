"""The spaCy component `labelthrift_spans`. spaCy imports this file for every pipeline it makes."""

from collections.abc import Callable

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import filter_spans

from labelthrift.core.errors import LabelthriftError


@Language.factory("labelthrift_spans", assigns=["doc.ents"])
def labelthrift_spans(nlp: Language, name: str, path: str) -> Callable[[Doc], Doc]:
    from labelthrift.model import load

    model = load(path)
    if model.job != "spans":
        raise LabelthriftError(f"{path} is a {model.job} model. Use labelthrift.model.load for it.")

    def mark(doc: Doc) -> Doc:
        """The pipeline's own tokens may be coarser than the model's."""
        (prediction,) = model.predict([doc.text])
        spans = (
            doc.char_span(span.start, span.end, span.label, alignment_mode="expand")
            for span in prediction.spans
        )
        doc.set_ents(filter_spans(filter(None, spans)))
        return doc

    return mark
