"""From the lines on a PDF's pages to headings, paragraphs, lists and tables."""

import re
from collections import Counter, defaultdict
from itertools import groupby
from typing import NamedTuple

from bidaf.documents.blocks import Block, Cell, Outline
from bidaf.documents.source import Piece, Run, cut, text_of

BULLET = re.compile(r"(?P<dot>[•●○◦▪■‣\uf000-\uf8ff]\s*|[–*o-]\s+(?=\D))|\(?(\d{1,2}|[a-z])[.)]\s+")
_PAGE_NUMBER = re.compile(r"(?i)\W*(page\W*)?(\d{1,3}|[ivx]{1,4})(\s*(of|/)\s*\d+)?\W*")
_CONTENTS = re.compile(r"(?i)(table of )?contents")
_ENTRY = re.compile(r"(^|[\s.])\d{1,3}$")  # of a table of contents
_ENDED = re.compile(r"[.!?:。][\"”’)]?$")


class Line(NamedTuple):
    """Words side by side. Two columns, or two cells, make two lines."""

    piece: Piece
    page: int
    left: float
    bottom: float  # up from the foot of the page
    right: float
    size: float  # of its font
    bold: bool
    in_margin: bool
    cell: tuple[float, float] | None  # in a table: its cell's left and top


def pdf_blocks(pages: list[list[Line]]) -> list[Block]:
    pages = _without_contents(_without_furniture(pages))
    lines = [line for page in pages for line in _in_reading_order(page)]
    sizes = Counter(line.size for line in lines for _ in line.piece.text.split())
    body, outline = max(sizes, key=sizes.__getitem__, default=0), Outline()
    for in_table, some in groupby(lines, lambda line: bool(line.cell)):
        if in_table:
            outline.table(_rows(list(some)))
            continue
        lead: tuple[Run, ...] | None = None
        for block in _paragraphs(list(some)):
            run, first = _joined(block), block[0]
            bullet = BULLET.match(text := text_of(run))
            stands_out = first.size > 1.15 * body or all(line.bold for line in block)
            is_title = len(block) < 4 and not text.endswith(".") and any(map(str.isalpha, text))
            if stands_out and is_title and first.size >= body:
                outline.heading(1 / (round(first.size) + first.bold / 2), run)
            elif bullet and bullet.end() < len(text):
                lead = outline.lead_in() if lead is None else lead
                outline.add(cut(run, [len(bullet["dot"] or ""), len(text)])[0], lead, item=True)
                continue
            else:
                outline.add(run)
            lead = None
    outline.close(0)
    return outline.blocks


def _without_furniture(pages: list[list[Line]]) -> list[list[Line]]:
    """Without running headers, running footers and page numbers."""

    # Such lines are in a page's first or last two rows.
    heights = (sorted({round(line.bottom) for line in page}) or [0] for page in pages)
    outer = [(each[:2][-1] + 2, each[-2:][0] - 2) for each in heights]

    def forms(line: Line) -> set[str]:
        """A running line's text is the same on each page, but for a number that counts up."""
        if (
            line.cell
            or not line.in_margin
            or outer[line.page][0] < line.bottom < outer[line.page][1]
        ):
            return set()
        text, numbers = line.piece.text, list(re.finditer(r"\d{1,5}", line.piece.text))
        counted = (
            f"{text[: n.start()]}\0{int(n[0]) - line.page}{text[n.end() :]}" for n in numbers
        )
        return {f"{round(line.bottom / 5)} {form}" for form in (text, *counted)}

    seen = Counter(form for page in pages for form in {f for line in page for f in forms(line)})
    enough, kept = 2 if len(pages) < 6 else 3, []
    for page in pages:
        foot = min((line.bottom for line in page), default=0)
        last_row = [line for line in page if line.bottom < foot + 2]
        kept.append(
            [
                line
                for line in page
                if not any(seen[form] >= enough for form in forms(line))
                and not (
                    last_row == [line] and forms(line) and _PAGE_NUMBER.fullmatch(line.piece.text)
                )
            ]
        )
    return kept


def _without_contents(pages: list[list[Line]]) -> list[list[Line]]:
    """An entry ends in a page number, or is a heading that a later page repeats."""

    def name(line: Line) -> str:
        bullet = BULLET.match(line.piece.text)
        return line.piece.text[bullet.end() if bullet else 0 :].rstrip("¹²³").casefold()

    last_page = {name(line): line.page for page in pages for line in page}
    kept, contents = [], False
    for page in pages:
        titles = [line for line in page if _CONTENTS.fullmatch(line.piece.text)]
        top = max((line.bottom for line in titles), default=1e9)
        below = [line for line in page if not line.cell and line.bottom < top]
        numbered = {round(line.bottom / 4) for line in below if _ENTRY.search(line.piece.text[-9:])}
        repeated = {line for line in below if titles and last_page[name(line)] > line.page}
        entries = len(numbered | {round(line.bottom / 4) for line in repeated})
        contents = entries > 2 and (bool(titles) or (contents and entries > len(page) / 3))
        gone = {*titles, *repeated}  # a title that stayed would stand over all smaller headings
        rest = [
            line for line in page if line not in gone and round(line.bottom / 4) not in numbered
        ]
        kept.append(rest if contents else page)
    return kept


def _in_reading_order(page: list[Line]) -> list[Line]:
    """Most files draw one column after another. Where lines alternate, part columns from tables."""
    rows: list[list[Line]] = []
    for line in page:
        last = rows[-1][-1] if rows else line
        if (
            not rows
            or last.right >= line.left
            or line.cell
            or abs(last.bottom - line.bottom) > line.size / 2
        ):
            rows.append([])
        rows[-1].append(line)
    prose = [row for row in rows if all(len(line.piece.text.split()) > 3 for line in row)]
    edges = Counter(round(line.left) - 2 for row in prose for line in row[1:])
    gutters = [edge for edge, count in edges.items() if count > 1]
    return _by_column(page, gutters) if gutters else _with_unruled_tables(rows)


def _by_column(page: list[Line], gutters: list[int]) -> list[Line]:
    def column(line: Line) -> int:
        across = line.cell or any(line.left < x < line.right for x in gutters)
        return -1 if across else sum(line.left > x for x in gutters)

    bands = groupby(page, lambda line: column(line) < 0)
    return [line for _, band in bands for line in sorted(band, key=column)]


def _with_unruled_tables(rows: list[list[Line]]) -> list[Line]:
    """Two or more rows with wide gaps are a table. Its fullest row gives the columns."""
    lines = []
    for split, group in groupby(rows, lambda row: len(row) > 1):
        some = list(group)
        tops = max(some, key=lambda row: len(row)) if split and len(some) > 1 else []
        for row in some:
            for line in row:
                apart = {
                    top.left: abs(top.left + top.right - line.left - line.right) for top in tops
                }
                cell = (min(apart, key=apart.__getitem__), row[0].bottom) if tops else line.cell
                lines.append(line._replace(cell=cell))
    return lines


def _paragraphs(lines: list[Line]) -> list[list[Line]]:
    blocks = [lines[:1]] if lines else []
    for line in lines[1:]:
        last = blocks[-1][-1]
        drop = (last.bottom - line.bottom) / max(line.size, 1) if last.page == line.page else -1
        ended, lower = _ENDED.search(last.piece.text[-2:]), line.piece.text[0].islower()
        short = last.right - last.left < 0.6 * (line.right - line.left) and not line.cell
        if abs(drop) < 0.5:  # side by side
            new = False
        elif BULLET.match(line.piece.text) or abs(last.size - line.size) > 0.6 + lower:
            new = True
        elif drop < 0:  # a new column or page
            new = (
                bool(ended) or last.bold != line.bold or (" " not in last.piece.text and not lower)
            )
        else:
            new = not lower and (drop > (1.65 if ended else 2.5) or short or last.bold != line.bold)
        blocks += [[]] if new else []
        blocks[-1].append(line)
    return blocks


def _rows(lines: list[Line]) -> list[list[Cell]]:
    rows: dict[tuple[int, float], dict[float, list[Line]]] = defaultdict(lambda: defaultdict(list))
    for line in lines:
        left, top = line.cell or (0, 0)
        rows[line.page, -top][left].append(line)
    lefts = sorted({left for row in rows.values() for left in row})
    table = []
    for _, row in sorted(rows.items()):
        counts = {len(cell) for cell in row.values()}
        # Cells with equally many lines, none of which runs on, are rows with no rules between.
        apart = len(counts) == 1 < len(row) and not any(
            line.piece.text[0].islower() for line in row[min(row)]
        )
        for part in (
            [slice(n, n + 1) for n in range(max(counts))]
            if apart and max(counts) > 2
            else [slice(None)]
        ):
            cells = (row.get(left, [])[part] for left in lefts)
            table.append(
                [Cell([*map(_joined, _paragraphs(c))], all(line.bold for line in c)) for c in cells]
            )
    return table


def _joined(lines: list[Line]) -> Run:
    """The tokeniser mends a word that a hyphen and a line's end have broken."""
    gaps = (Piece("\n" if p.text.endswith("-") else " ", p.end, p.end) for p, *_ in lines)
    return [piece for line, gap in zip(lines, gaps, strict=True) for piece in (line.piece, gap)][
        :-1
    ]
