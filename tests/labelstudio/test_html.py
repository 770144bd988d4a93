"""Pages and encodings that the editor reads in its own way."""

import pytest

from labelthrift.labelstudio.config import parse_config
from labelthrift.labelstudio.documents import document_of
from labelthrift.labelstudio.html_nesting import TooDeepError
from labelthrift.labelstudio.html_text import text_nodes
from tests.support.configs import labels, view


@pytest.mark.parametrize(
    ("html", "path"),
    [
        ("<b>x<i>y</b>z</i>", "/text()[1]"),
        ("<p><b>x<p>y</b></p>z", "/text()[1]"),
        ("<span/>z", "/span[1]/text()[1]"),
        ("<![if old]>x</i></p><ul><li>y<li>z</ul>", "/ul[1]/li[2]/text()[1]"),
    ],
)
def test_misnested_elements_end_where_the_editor_ends_them(html, path):
    assert [it for it, text, _ in text_nodes(html, inline=True) if text == "z"] == [path]


def test_a_page_that_is_nested_too_deep_is_refused():
    with pytest.raises(TooDeepError):
        list(text_nodes("<div>x" * 20_000, inline=False))


@pytest.mark.parametrize(
    ("encoding", "data", "text"),
    [("base64", "Y2Fm6Q", "café"), ("base64unicode", "Y2Fmw6k=", "café"), ("base64", "a b!", "")],
)
def test_base64_is_read_as_the_editor_shows_it(encoding, data, text):
    config = view(f'<Text name="t" value="$text" encoding="{encoding}"/>', labels("a"))
    assert document_of({"text": data}, parse_config(config, 1).sources).text == text
