"""Nest HTML's elements as the editor does before a browser sees them.

The editor cleans a page with htmlparser2, which mends <b>x<i>y</b>z</i> in another way than a
browser would. The addresses of its text nodes follow from that.
"""

from html import escape
from html.parser import HTMLParser

from labelthrift.core.errors import LabelthriftError
from labelthrift.core.limits import DEEPEST_HTML

VOID = {
    *("area", "base", "basefont", "br", "col", "command", "embed", "frame", "hr", "img", "input"),
    *("isindex", "keygen", "link", "meta", "param", "source", "track", "wbr"),
}
FORM_PARTS = {"input", "option", "optgroup", "select", "button", "datalist", "textarea"}
BLOCKS = (
    *("address", "article", "aside", "blockquote", "details", "div", "dl", "fieldset", "figure"),
    *("figcaption", "footer", "form", "h1", "h2", "h3", "h4", "h5", "h6", "header", "hr", "main"),
    *("nav", "ol", "p", "pre", "section", "table", "ul"),
)
# For each start tag, the innermost open elements that it ends.
ENDS = {
    **dict.fromkeys(BLOCKS, frozenset({"p"})),
    **dict.fromkeys(("select", "input", "output", "button", "datalist", "textarea"), FORM_PARTS),
    **dict.fromkeys(("dd", "dt"), frozenset({"dd", "dt"})),
    **dict.fromkeys(("rt", "rp"), frozenset({"rt", "rp"})),
    **dict.fromkeys(("tbody", "tfoot"), frozenset({"thead", "tbody"})),
    "tr": {"tr", "th", "td"},
    "th": {"th"},
    "td": {"thead", "th", "td"},
    "body": {"head", "link", "script"},
    "li": {"li"},
    "option": {"option"},
    "optgroup": {"optgroup", "option"},
}
# Only inside these does <tag/> end the element.
FOREIGN = {"svg", "math"}


class TooDeepError(LabelthriftError):
    """The address of a text grows with its depth, so a page's cost would grow with its square."""


def well_nested(html: str) -> str:
    """Rewrite HTML so that its elements nest as in the editor, without most attributes."""
    parser = _Nester()
    parser.feed(html)
    parser.close()
    return "".join(parser.written)


class _Nester(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.written: list[str] = []
        self._open: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        """Close the elements that this tag ends by itself, and then open it."""
        while self._open and self._open[-1] in ENDS.get(tag, ()):
            self.written.append(f"</{self._open.pop()}>")
        self.written.append(f"<{tag} hidden>" if "hidden" in dict(attrs) else f"<{tag}>")
        if tag not in VOID:
            self._open.append(tag)
        if len(self._open) > DEEPEST_HTML:
            raise TooDeepError(
                f"The HTML is nested over {DEEPEST_HTML} elements deep. Close its open tags."
            )

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        """Read <tag/> as a start tag, which only inside SVG or MathML also ends the element."""
        self.handle_starttag(tag, attrs)
        if tag not in VOID and not FOREIGN.isdisjoint(self._open):
            self.handle_endtag(tag)

    def handle_endtag(self, tag: str) -> None:
        """Close the element together with all that are still open inside it."""
        if tag in self._open:
            inner = None
            while inner != tag:
                inner = self._open.pop()
                self.written.append(f"</{inner}>")
        elif tag in ("p", "br"):  # alone, these two make an empty element
            self.handle_starttag(tag, [])
            if tag == "p":
                self.handle_endtag(tag)

    def handle_data(self, data: str) -> None:
        """Write text, escaped again unless it is the raw content of a script or a style."""
        is_raw = self._open and self._open[-1] in self.CDATA_CONTENT_ELEMENTS
        self.written.append(data if is_raw else escape(data, quote=False))

    def handle_decl(self, decl: str) -> None:
        self.written.append(f"<!{decl}>")

    def parse_marked_section(self, i: int, report: bool = True) -> int:
        """Take <![...]> for a comment as a browser does, since Python's parser may fail on it."""
        return self.parse_bogus_comment(i)
