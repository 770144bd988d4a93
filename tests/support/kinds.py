"""Projects of the SVM jobs. Their answers are generated, in the shapes that the editor saves."""

from tests.support.studio_api import Project, region


class Classified(Project):
    def result(self, task):
        value = {"choices": [self.sentences[task].specialty]}
        return [{"from_name": "specialty", "to_name": "text", "type": "choices", "value": value}]


class Typed(Project):
    """The spans come as another model's predictions."""

    def task(self, sentence):
        prediction = {"model_version": "finder", "result": self.given(sentence)}
        return {"data": {"text": sentence.text}, "predictions": [prediction]}

    def given(self, sentence):
        return [
            region(sentence.text, span.start, span.end, "entity") | {"id": f"at{span.start}"}
            for span in sentence.spans
        ]

    def result(self, task):
        sentence = self.sentences[task]
        types = [
            {"id": f"at{span.start}", "from_name": "type", "to_name": "text", "type": "choices"}
            | {"value": {"start": span.start, "end": span.end, "choices": [span.label]}}
            for span in sentence.spans
        ]
        return self.given(sentence) + types


class Linked(Project):
    """The entities come in the task's data."""

    def task(self, sentence):
        spans = [
            {"id": f"doc.e{each.start}", "start": each.start, "end": each.end, "label": each.label}
            for each in sentence.spans
        ]
        return {"text": sentence.text, "entities": spans}

    def result(self, task):
        regions = [each | {"id": f"at{each['value']['start']}"} for each in super().result(task)]
        return regions + [
            {"type": "relation", "from_id": f"at{one.start}", "to_id": f"at{other.start}"}
            | {"direction": "right", "labels": ["concerns"]}
            for one, other in self.sentences[task].links
        ]
