import json
import sys
from pathlib import Path

import docx
import pytest
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

from bidaf import Documents, Reader
from bidaf.documents import files, formats
from tests.helpers import MILL, flat, write

FILLER = "Rain fell on the hills for a week, and the sheep came down to the lower fields. " * 3
ASKED = "Who built the mill?"


@pytest.fixture(scope="module")
def bundled():
    return Reader.load("bundled")


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("a.txt", MILL),
        ("a.md", "- The mill was built by **Ada Finch** in [1840](http://x.test/Ada)."),
        ("a.md", "![Ada Finch](a.png) \\* &amp; more. <b>Ada Finch</b> built the mill."),
        ("a.md", "| The mill was built by `Ada Finch` |\n|---|"),
        (
            "a.html",
            '<script>Omar</script><p>R&amp;D<p>It was built by <a href="/a">Ada Finch</a>.',
        ),
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_an_answer_is_plain_text_at_its_place_in_the_file(bundled, name, line, line_end):
    text = (f"<p>{FILLER}</p>\n\n" * 7 + line + "\n").replace("\n", line_end)
    Path(name).write_bytes(text.encode())
    [found] = bundled.search(ASKED, Documents.load([name]), k=1)
    assert (found.text, found.file, found.line) == ("Ada Finch", name, 15)
    assert (found.start, found.end) == (text.rindex("Ada Finch"), text.rindex("Ada Finch") + 9)
    assert found.sentence[slice(*found.in_sentence)] == found.text
    assert not {"<", "`", "["} & set(found.sentence)


def test_a_folder_of_every_kind(cli, tmp_path):
    Path("docs/deep").mkdir(parents=True)
    with PdfPages("docs/deep/a.pdf") as pdf:
        for text in ("Nothing here.", "Ada Finch built the mill in 1840."):
            (figure := Figure()).text(0, 0.5, text)
            pdf.savefig(figure)
    word = docx.Document()
    word.add_table(1, 1).cell(0, 0).text = "Omar Reyes painted the ferry."
    word.save("docs/b.docx")
    Path("docs/broken.pdf").write_text("no")
    Path("docs/photo.jpg").write_text("")
    Path("docs/.env").write_text("")

    result = cli("ask", ASKED, "docs", "--json", "--checkpoint", "bundled")
    reply = json.loads(result.out)
    assert (reply["text"], Path(reply["file"]), reply["page"]) == (
        "Ada Finch",
        Path("docs/deep/a.pdf"),
        2,
    )
    assert all(name in result.err for name in ("broken.pdf", "photo.jpg", ".env"))
    shown = cli("ask", "Who painted the ferry?", "docs", "--checkpoint", "bundled").out
    assert shown.endswith(f"[Omar Reyes] painted the ferry.\n    {Path('docs/b.docx')}\n")


@pytest.mark.skipif(sys.platform == "win32", reason="making links needs a privilege")
def test_no_link_leads_out_of_the_folder():
    for name in ("docs", "private"):
        Path(name).mkdir()
        Path(name, "a.txt").write_text(name)
    Path("docs/file.txt").symlink_to("../private/a.txt")
    Path("docs/folder").symlink_to("../private")
    Path("docs/again.txt").symlink_to("a.txt")
    Path("docs/loop").symlink_to(".")
    documents = Documents.load("docs")
    assert [paragraph.text for paragraph in documents.paragraphs] == ["docs"]
    assert set(documents.skipped) == {"docs/file.txt", "docs/folder"}


def test_one_odd_file_never_costs_the_folder(monkeypatch):
    Path("docs").mkdir()
    odd = {
        "credentials": "secret = 1",
        "letter.rtf": r"{\rtf1 Dear Ada}",
        "letter.txt": r"{\rtf1 Dear Ada}",
        "broken.docx": "PK",
        "deep.md": "> " * 5000 + "<x-a><x-b><x-c><x-d><x-e><x-f><x-g><x-h><x-i><x-j>" * 100,
        "huge.txt": "word " * 9000,
    }
    for name, text in {**odd, "README": MILL, "copy.txt": MILL}.items():
        Path("docs", name).write_text(text)
    for module in (files, formats):
        monkeypatch.setattr(module, "MAX_CHARS", 40_000)
    documents = Documents.load("docs")
    assert {Path(name).name for name in documents.skipped} == set(odd)
    assert [paragraph.text for paragraph in documents.paragraphs] == [MILL]


def test_a_folder_over_the_limit_is_refused_before_any_parsing(monkeypatch):
    Path("docs").mkdir()
    for name in ("a.md", "b.html", "c.rst"):
        Path("docs", name).write_text("x" * 40)
    monkeypatch.setattr(files, "MAX_CHARS", 100)
    monkeypatch.setattr(files, "read_document", None)
    with pytest.raises(ValueError, match="over the limit of 100"):
        Documents.load("docs")


@pytest.mark.parametrize(
    ("text", "question", "answer"),
    [
        (
            "# Crew\n## Cook\nIvo Park\n## Mate\nUna Bell\n## Pilot\nKit Moss",
            "Who is the mate?",
            "Una Bell",
        ),
        (
            "|Bell|Cast|Rehung|\n|-|-|-|\n|Tenor|1702|1931|\n|Treble|1755|1968|",
            "When was the treble rehung?",
            "1968",
        ),
    ],
)
def test_structure_reaches_the_reader(bundled, text, question, answer):
    Path("a.md").write_text(text)
    [found] = bundled.search(question, Documents.load("a.md"), k=1)
    assert found.text == text[found.start : found.end] == answer


def test_a_question_about_several_things_gets_the_whole_list(bundled):
    Path("a.md").write_text("The prizes were:\n\n- a cup\n- a ham\n- a red hat\n\nRain came.")
    [found] = bundled.search("What were the prizes?", Documents.load("a.md"), k=1)
    assert (found.text, found.line, found.end) == ("a cup,\na ham,\na red hat", 3, 45)


def test_the_reader_too_is_blind_to_accents(bundled):
    documents = Documents.of_text("The Luleå shop shut in 1980. The Gävle shop shut in 1985.")
    for town, year in [("Lulea", "1980"), ("Gavle", "1985")]:
        assert bundled.search(f"When did the {town} shop shut?", documents)[0].text == year


def test_the_verb_finds_an_answer_that_stands_beside_a_pronoun(bundled):
    text = "Una Bell was born in Leeds in 1871.\n\nShe married in 1899 and retired in 1930."
    question = "When did Una Bell marry?"
    assert bundled.search(question, Documents.of_text(text))[0].text == "1899"
    assert bundled.answer(question, text).text == "1899"


@pytest.mark.parametrize("text", ["...", "\u200b\n\nthe", "-\n\n" * 3])
def test_text_with_no_words_gets_no_traceback(cli, text):
    Path("a.txt").write_text(text, encoding="utf-8")
    assert cli("ask", ASKED, "a.txt").code == 0


def test_no_answer_runs_across_blocks(bundled):
    text = "The mill was built by Ada F\n\nFinch and Omar\n\nReyes in 1840"
    answers = bundled.search(ASKED, Documents.of_text(text), k=9)
    assert all(
        each.text == text[each.start : each.end] and "\n" not in each.text for each in answers
    )


@pytest.mark.parametrize(
    ("language", "question", "wanted"),
    [
        ("en", "Malmo?", "Malmö"),
        ("en", "ponies", "A pony."),
        ("ru", "книгами", "книга"),
        ("xx", "b", "b"),
    ],
)
def test_the_search_folds_accents_and_stems(language, question, wanted):
    documents = Documents.of_paragraphs(["Other words.", wanted])
    assert documents.nearest(question, language)[0].text == wanted


def test_refusals(refused, monkeypatch):
    Path("docs").mkdir()
    assert "docs: no text to read" in refused("ask", ASKED, "docs")
    Path("docs/a.txt").write_text(MILL)
    monkeypatch.setattr(files, "MAX_CHARS", 50)
    assert "over the limit of 50 characters" in refused("ask", ASKED, "docs/a.txt")


@pytest.mark.parametrize(
    ("question", "row"),
    [("What did the mill grind?", 1), ("how many mills", 1), ("What is WHO?", 2)],
)
def test_question_words_do_not_choose_the_paragraph(question, row):
    texts = ["What the ferry did, and how many saw it.", "The mill ground corn.", "The WHO met."]
    assert Documents.of_paragraphs(texts).nearest(question)[0].text == texts[row]


def test_a_question_that_shares_no_word_still_gets_distinct_spans(bundled):
    paragraph = "Rain fell in May. Tom sold nine sheep. The inn shut early. Ada went to Leeds.\n\n"
    answers = bundled.search("Qzx?", Documents.of_text(paragraph * 40), k=3)
    assert len({answer.text for answer in answers}) == 3


@pytest.mark.parametrize(
    ("context", "f1"), [("paragraph", 0), ("article", 50), ("collection", 100)]
)
def test_each_context_holds_more_paragraphs(cli, context, f1):
    asked = [
        flat(FILLER, ASKED, answers=["Ada Finch"]),
        flat(FILLER, "Who painted the ferry?", "2", answers=["Omar Reyes"]),
    ]
    first = [{"context": FILLER, "qas": asked}, {"context": MILL, "qas": []}]
    second = [{"context": "Omar Reyes painted the ferry.", "qas": []}]
    write("q.json", {"data": [{"paragraphs": first}, {"paragraphs": second}]})
    result = cli("test", "q.json", "--context", context, "--checkpoint", "bundled", "--json")
    assert json.loads(result.out)["q.json"]["f1"] == f1
