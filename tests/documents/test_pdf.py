from pathlib import Path

import pypdfium2
import pytest

from bidaf import Documents, Reader
from tests.documents.test_formats import read


def at(x, y, text, size=11):
    return f"BT /F {size} Tf {x} {y} Td ({text}) Tj ET\n"


def pdf(*pages, field="", font="/BaseFont/Helvetica"):
    """Each page is its drawing commands. PDFium finds the objects without an index of them."""
    kids = " ".join(f"{5 + 2 * n} 0 R" for n in range(len(pages)))
    fonts, annotations = "<</Font<</F 3 0 R>>>>", "/Annots[4 0 R]" * bool(field)
    form = f"/AcroForm<</Fields[4 0 R]/NeedAppearances true/DR{fonts}>>" * bool(field)
    objects = [
        f"<</Type/Catalog/Pages 2 0 R{form}>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>",
        f"<</Type/Font/Subtype/Type1{font}>>",
        f"<</Type/Annot/Subtype/Widget/FT/Tx/T(a)/F 4/DA(/F 11 Tf 0 g){field}>>",
    ]
    for page in pages:
        objects += [
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Resources{fonts}{annotations}"
            f"/Contents {len(objects) + 2} 0 R>>",
            f"<</Length {len(page)}>>stream\n{page}\nendstream",
        ]
    body = "".join(f"{n} 0 obj {each} endobj\n" for n, each in enumerate(objects, 1))
    Path("a.pdf").write_bytes(f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>\n%%EOF".encode("latin-1"))
    return read("a.pdf")


def test_a_sentence_runs_across_pages_without_their_headers():
    lines = ["The ferry over the river was painted by", "Omar Reyes in the spring of that year."]
    pages = [
        at(70, 770, "Town Notes") + at(70, 400, line) + at(300, 30, f"- {n} -")
        for n, line in enumerate(lines, 7)
    ]
    assert pdf(*pages) == [" ".join(lines)]
    [found] = Reader.load("bundled").search("Who painted the ferry?", Documents.load("a.pdf"), k=1)
    page = pypdfium2.PdfDocument("a.pdf")[1].get_textpage().get_text_range()
    assert (found.page, found.line, page[found.start : found.end]) == (2, None, "Omar Reyes")


def test_columns_drawn_row_by_row_stay_apart():
    rows = [
        ("The old bell was cast", "The new clock was made"),
        ("in the year of 1702.", "in the year of 1911."),
    ]
    page = "".join(
        at(70, 600 - 14 * n, a) + at(330, 600 - 14 * n, b) for n, (a, b) in enumerate(rows)
    )
    assert pdf(page) == [" ".join(line for column in zip(*rows, strict=True) for line in column)]


@pytest.mark.parametrize("ruled", [False, True])
def test_headings_and_tables(ruled):
    rows = [("Bell", "Cast", "Note"), ("Tenor", "1702", "7.5 kg")]
    page = at(70, 650, "Bells", 18)
    page += "".join(
        at(75 + 100 * x, 605 - 20 * y, cell)
        for y, row in enumerate(rows)
        for x, cell in enumerate(row)
    )
    page += "".join(f"{x} 580 1 40 re f " for x in range(70, 400, 100)) * ruled
    page += "".join(f"70 {y} 300 1 re f " for y in range(580, 640, 20)) * ruled
    assert pdf(page)[-1] == "Bells. Bell: Tenor. Tenor, Cast: 1702. Tenor, Note: 7.5 kg"


def test_contents_go_and_a_footnote_mark_joins_no_number():
    contents = at(70, 600, "Contents") + "".join(
        at(70, 580 - 14 * n, f"Part ..... {n}") for n in range(3)
    )
    raised = (
        "BT /F 11 Tf 70 400 Td (It seats 310) Tj /F 7 Tf 5 Ts (2) Tj /F 11 Tf 0 Ts ( people.) Tj ET"
    )
    assert pdf(contents, raised) == ["It seats 310² people."]


def test_contents_without_page_numbers_go_but_the_contents_of_a_box_stay():
    def listing(names):
        return at(70, 600, "Contents") + "".join(
            at(70, 560 - 30 * n, f"- {name}") for n, name in enumerate(names)
        )

    parts = ["Nave", "Tower", "Crypt"]
    pages = [at(70, 600, part) + at(70, 560, f"It has {len(part)} doors.") for part in parts]
    assert pdf(listing(parts), *pages) == pdf(*pages)
    assert "Gauze" in " ".join(pdf(listing(["Gauze", "Tape", "Scissors"]), *pages))


def test_a_forms_value_follows_its_label():
    page = at(70, 600, "The keeper is") + at(70, 500, "Sign below.")
    assert pdf(page, field="/V(Una Bell)/Rect[170 595 300 612]") == [
        "The keeper is Una Bell. Sign below."
    ]


def test_fonts_that_give_no_text_are_named():
    names = "".join(f"/g{n}" for n in range(30))
    with pytest.raises(ValueError, match="fonts give no real text"):
        pdf(
            at(70, 600, r"\3\4\5\6\7\16\17"),
            font=f"/BaseFont/Odd/Encoding<</Differences[1{names}]>>",
        )
