"""The text of HTML and Markdown, without its markup but with its place in the file."""

import html
import re
from collections.abc import Iterator
from html.parser import HTMLParser

from markdown_it import MarkdownIt
from markdown_it.token import Token

from bidaf.documents.paragraphs import Block, Piece

_HIDDEN = {"script", "style", "template", "noscript", "svg"}
_IN_A_LINE = {
    *("a", "abbr", "b", "bdi", "cite", "code", "del", "dfn", "em", "font", "i", "img", "ins"),
    *("kbd", "mark", "q", "s", "samp", "small", "span", "strong", "sub", "sup", "time", "tt"),
    *("u", "var", "wbr"),
}
_GAPS = {"br": "\n", "td": " ", "th": " "}
_ENTITY = re.compile(r"(&#?\w+;?)")
_LINK_TARGET = re.compile(r"[^\]]*\](?:\((?:[^()]|\([^()]*\))*\)|\[[^\]]*\])?")


class _Page(HTMLParser):
    """Markup has no place of its own in the parser's text, so each run of text notes its own."""

    def __init__(self, source: str, base: int) -> None:
        super().__init__(convert_charrefs=False)
        self.source, self.base, self.hidden_by = source, base, ""
        self.line_starts = [0, *(gap.end() for gap in re.finditer("\n", source))]
        self.blocks: list[Block] = [[]]

    def place(self) -> int:
        line, column = self.getpos()
        return self.line_starts[line - 1] + column

    def add(self, text: str, length: int) -> None:
        if not self.hidden_by:
            start = self.base + self.place()
            self.blocks[-1].append(Piece(text, start, start + length))

    def handle_data(self, data: str) -> None:
        self.add(re.sub(r"[\r\n]", " ", data), len(data))  # a line's end is only a space here

    def handle_entityref(self, name: str) -> None:
        written = _ENTITY.match(self.source, self.place())
        text = written[0] if written else f"&{name}"
        if not text.endswith(";") and not name.isalnum():  # "R&D-led": the parser took it all
            text = f"&{name}"
        self.add(html.unescape(text), len(text))

    def handle_charref(self, name: str) -> None:
        self.handle_entityref(f"#{name}")

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if tag in _HIDDEN and not self.hidden_by:
            self.hidden_by = tag
        self.border(tag)

    def handle_endtag(self, tag: str) -> None:
        if tag == self.hidden_by:
            self.hidden_by = ""
        self.border(tag)

    def border(self, tag: str) -> None:
        if tag in _GAPS:
            self.add(_GAPS[tag], 0)
        elif tag not in _IN_A_LINE and self.blocks[-1]:
            self.blocks.append([])


def html_blocks(source: str, base: int = 0) -> list[Block]:
    page = _Page(source, base)
    page.feed(source)
    page.close()
    return page.blocks


def markdown_blocks(source: str) -> Iterator[Block]:
    # Unjoined, an escape or an entity stays a token of its own, with its spelling.
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"]).disable("text_join")
    line_starts = [0, *(gap.end() for gap in re.finditer(r"\r\n?|\n", source)), len(source)]
    block: Block = []
    place = end = 0
    in_row = False
    for token in parser.parse(source):
        if token.map:
            place, end = max(place, line_starts[token.map[0]]), line_starts[token.map[1]]
        if token.type == "html_block":
            yield from html_blocks(source[place:end], place)
        elif token.type in ("fence", "code_block"):
            first = line_starts[token.map[0] + 1] if token.type == "fence" and token.map else place
            code = [
                Token("text", "", 0, content=line.strip()) for line in token.content.splitlines()
            ]
            gap = Token("softbreak", "", 0)
            yield _inline([each for line in code for each in (line, gap)], source, first, end)[0]
        elif token.type == "inline":
            pieces, place = _inline(token.children or [], source, place, end)
            block += [*pieces, Piece(" ", place, place)] if in_row else pieces
        in_row = token.type == "tr_open" or (in_row and token.type != "tr_close")
        if block and not in_row:  # a table's row is one block
            yield block
            block = []


def _inline(tokens: list[Token], source: str, place: int, end: int) -> tuple[Block, int]:
    """The parser gives lines but no columns, so look for each run of text after the last."""
    pieces = []
    for token in tokens:
        if token.type in ("softbreak", "hardbreak"):
            pieces.append(Piece("\n", place, place + 1))
        elif token.type in ("link_close", "image") and token.markup != "autolink":
            target = _LINK_TARGET.match(source, place, end)
            place = target.end() if target else place
        elif token.type == "code_inline":  # word by word, as its line ends have become spaces
            for word in token.content.split():
                words, place = _inline([Token("text", "", 0, content=word)], source, place, end)
                pieces += [*words, Piece(" ", place, place)]
            if token.content.split():
                pieces.pop()
        elif token.content:
            written = token.markup if token.type == "text_special" else token.content
            found = source.find(written, place, end)
            start, place = (found, found + len(written)) if found >= 0 else (place, place)
            if token.type != "html_inline":
                pieces.append(Piece(token.content, start, place))
            elif token.content.lower().startswith("<br"):
                pieces.append(Piece("\n", start, place))
    return pieces, place
