"""The text that a browser shows of some HTML, and the node that each piece of it is in."""

import re
from collections import Counter
from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser, LexborNode

from labelthrift.labelstudio.html_nesting import well_nested

# The editor removes these before it shows a page, and comments too.
REMOVED = ["script", "iframe"]
# Their text counts in the editor's offsets, and is not shown.
UNSEEN = ("style", "title", "noscript", "template")
# No line break stands between the text of these and the text around them.
INLINE = re.compile(
    "a|abbr|b|bdi|bdo|big|cite|code|data|del|dfn|em|font|i|ins|kbd|label|mark|nobr|q|ruby|s|samp|"
    "small|span|strike|strong|sub|sup|time|tt|u|var|wbr"
)


def text_nodes(html: str, inline: bool) -> Iterator[tuple[str, str, int]]:
    """Yield each visible text node: its XPath, its text, and the editor's offset of it.

    A line break between blocks is yielded too, with an empty path.
    """
    page = LexborHTMLParser(("<body>" if inline else "") + well_nested(html))
    page.strip_tags(REMOVED)
    # Text on both sides of something that was removed is one node.
    page.merge_text_nodes()
    offset = 0
    # A stack, since a page may be nested deeper than Python's calls. None stands for a line break.
    waiting: list[tuple[str, LexborNode | None, bool]] = [("", page.body, True)]
    while waiting:
        path, node, is_seen = waiting.pop()
        if node is None:
            if is_seen:
                yield "", "\n", 0
        elif (text := node.text_content) is not None:
            if is_seen:
                yield path, text, offset
            offset += len(text)
        elif node.is_element_node:
            kind = _kind(node)
            if kind == "br":
                offset += 1
            is_seen = is_seen and kind not in UNSEEN and "hidden" not in node.attributes
            counts: Counter[str] = Counter()
            inside = []
            for child in node.iter(include_text=True):
                step = _kind(child)
                counts[step] += 1
                inside.append((f"{path}/{step}[{counts[step]}]", child, is_seen))
            # A line break goes before and after each block.
            edge = [] if INLINE.fullmatch(kind) else [("", None, is_seen)]
            waiting += [*edge, *reversed(inside), *edge]


def _kind(node: LexborNode) -> str:
    """What an XPath calls this kind of node."""
    return "text()" if node.is_text_node else str(node.tag).lower()
