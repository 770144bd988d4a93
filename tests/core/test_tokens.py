import pytest
from hypothesis import given
from hypothesis import strategies as st

from labelthrift.core.errors import LabelthriftError
from labelthrift.core.questions import TaskType
from labelthrift.core.tokens import LONGEST_SENTENCE, Tokenizer
from labelthrift.features.recipe import Recipe


def sentences_of(text, tokenizer=None):
    (sentences,) = (tokenizer or Tokenizer()).split([text])
    return sentences


@given(st.text() | st.text("ab .\r\n\t🙂e\u0301"))
def test_tokens_lie_at_their_offsets_and_cover_all_but_white_space(text):
    tokens = [token for sentence in sentences_of(text) for token in sentence]
    assert all(text[token.start :].startswith(token.text) for token in tokens)
    assert "".join(token.text for token in tokens) == "".join(text.split())


def test_only_long_texts_are_split_into_sentences():
    assert len(sentences_of("She rested. He left.")) == 1
    assert len(sentences_of("She rested well. " * 30)) == 30
    assert max(map(len, sentences_of("word " * 1000))) == LONGEST_SENTENCE


def test_the_language_decides_the_tokens():
    assert len(sentences_of("病人发烧", Tokenizer("zh"))[0]) == 4
    with pytest.raises(LabelthriftError, match="--language"):
        Tokenizer("qq").preload()


def test_an_installed_model_tags_each_text_without_changing_its_tokens():
    tokenizer = Recipe.installed(TaskType.SPANS, "en").tokenizer()
    if tokenizer.tagger is None:
        pytest.skip("No English spaCy model is installed; `make tagger` installs one.")
    texts = ["She rested well. " * 30, "The nurse smiled"]
    long, short = tokenizer.split(texts)
    assert [token.tag for token in short[0]] == ["DT", "NN", "VBD"]
    assert [token.start for token in long[-1]] == [t.start for t in sentences_of(texts[0])[-1]]


@pytest.mark.parametrize("emoji", ["❤️", "👍🏽", "🇳🇱", "👩‍👩‍👧"])
@pytest.mark.parametrize("gap", ["", " "])
def test_no_token_begins_inside_an_emoji(emoji, gap):
    tokenizer = Recipe.installed(TaskType.CHOICES, "en").tokenizer()
    [[words]] = tokenizer.split([f"Love {emoji}{gap}Paris"])
    assert [each.text for each in words] == ["Love", emoji, "Paris"]
