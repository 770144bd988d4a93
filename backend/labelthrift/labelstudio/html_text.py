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
BREAK = "", "\n", 0
# A node is an element, or else a text.
Node = LexborNode | str


def text_nodes(html: str, inline: bool) -> Iterator[tuple[str, str, int]]:
    """Yield each visible text node: its XPath, its text, and the editor's offset of it.

    A line break between blocks is yielded too, with an empty path.
    """
    page = LexborHTMLParser(("<body>" if inline else "") + well_nested(html))
    page.strip_tags(REMOVED)
    offset = 0
    # A stack, since a page may be nested deeper than Python's calls.
    waiting: list[tuple[str, Node, bool]] = [("", page.body or "", True)]
    while waiting:
        path, node, is_seen = waiting.pop()
        if isinstance(node, str):
            if is_seen:
                yield (path, node, offset) if path else BREAK
            offset += len(node) if path else 0
            continue
        kind = (node.tag or "").lower()
        if kind == "br":
            offset += 1
        is_seen = is_seen and kind not in UNSEEN and "hidden" not in node.attributes
        # A text without a path stands for a line break, which goes before and after each block.
        edge = [] if INLINE.fullmatch(kind) else [("", "", is_seen)]
        inside = [(f"{path}/{step}", child, is_seen) for step, child in _children(node)]
        waiting += [*edge, *reversed(inside), *edge]


def _children(node: LexborNode) -> list[tuple[str, Node]]:
    """List an element's children, each with its step of an XPath.

    Text on both sides of something that was removed is one node.
    """
    children: list[tuple[str, Node]] = []
    counts: Counter[str] = Counter()
    for child in node.iter(include_text=True):
        if child.is_text_node and children and isinstance(before := children[-1][1], str):
            children[-1] = children[-1][0], before + (child.text_content or "")
        elif child.is_text_node or child.is_element_node:
            kind = "text()" if child.is_text_node else (child.tag or "").lower()
            counts[kind] += 1
            content = (child.text_content or "") if child.is_text_node else child
            children.append((f"{kind}[{counts[kind]}]", content))
    return children
