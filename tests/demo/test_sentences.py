from labelthrift.demo.sentences import LABELS, generate


def test_the_demo_text_is_varied_and_its_spans_are_whole_phrases():
    sentences = generate(3000)
    assert len({each.text for each in sentences}) == 3000
    lengths = sorted(len(each.text.split()) for each in sentences)
    assert lengths[-300] > 3 * lengths[300]
    spans = [(each.text[s.start : s.end], s.label) for each in sentences for s in each.spans]
    assert {label for _, label in spans} == set(LABELS)
    assert len(set(spans)) > 300
    assert all(phrase == phrase.strip(" ,.") for phrase, _ in spans)
