import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from bidaf import Documents, Reader, reply
from bidaf.documents import ranking
from preprocess.search import Index
from tests.helpers import MILL

TEXTS = [MILL, "Omar Reyes painted the ferry."]
FIT = {"ranking": [0.2, 0, 16, 0], "confidence": [-3, 1, 0, 0, 20, 0], "doubt": 0.2}


@pytest.fixture
def bundled():
    return Reader.load("bundled")


def test_bm25_by_hand():
    index = Index([["a", "b", "a"], ["b"], []])
    rarity, length = np.log(1 + 2.5 / 1.5), 0.25 + 0.75 * 3 / (4 / 3)
    assert index.best(["a", "z"], 5) == [(0, pytest.approx(rarity * 2 / (2 + 1.5 * length)))]
    assert [row for row, _ in index.best(["b"], 5)] == [1, 0]
    assert Index([[]]).best(["a"], 1) == Index([]).best(["a"], 1) == []


def test_a_term_in_very_many_passages_is_not_looked_up(monkeypatch):
    monkeypatch.setattr("preprocess.search.COMMON", 2)
    index = Index([["the", "mill"], ["the"], ["the", "mill", "mill"]])
    assert [row for row, _ in index.best(["the", "mill"], 5)] == [2, 0]
    assert index.best(["the"], 5) == []
    assert all(index.scores(["the"])[0] > 0)


def test_a_searched_answer_has_a_confidence_only_from_a_fit_for_these_weights(bundled, monkeypatch):
    def confidence(texts):
        return bundled.search("Who built the mill?", Documents.of_paragraphs(texts))[0].confidence

    monkeypatch.setattr(ranking, "FITS", {"other weights": {"words": FIT}})
    assert confidence(TEXTS) is None
    assert confidence([MILL]) == pytest.approx(
        bundled.answer("Who built the mill?", MILL).confidence
    )
    ranking.FITS[bundled.identity] = {"words": FIT}
    assert 0 < confidence(TEXTS) < 1
    ranking.FITS[bundled.identity] = {"another search model": FIT}
    assert confidence(TEXTS) is None


def test_the_fit_doubts_and_rates_no_alternative_higher(bundled, monkeypatch):
    monkeypatch.setattr(ranking, "FITS", {bundled.identity: {"words": FIT}})
    documents = Documents.of_paragraphs(TEXTS)
    sure, unsure = (
        reply(bundled, q, documents, 4) for q in ("Who built the mill?", "Who won gold?")
    )
    assert (sure["doubtful"], unsure["doubtful"]) == (False, True)
    chances = [each["confidence"] for each in [sure, *sure["alternatives"]]]
    assert chances == sorted(chances, reverse=True)
    assert reply(bundled, "Who built the mill?", documents)["confidence"] == sure["confidence"]


@pytest.mark.slow
def test_a_search_model_finds_a_paragraph_that_shares_no_word(cli, refused):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import StaticEmbedding
    from tokenizers import Tokenizer, models, pre_tokenizers

    words = Tokenizer(models.WordLevel({"[UNK]": 0, "boat": 1, "ferry": 2}, "[UNK]"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    vectors = np.array([[0.01, 0], [0, 1], [0, 1]], np.float32)
    SentenceTransformer(modules=[StaticEmbedding(words, vectors)]).save("encoder")
    Path("docs").mkdir()
    for number, text in enumerate([*(f"Field {n} has sheep." for n in range(9)), TEXTS[1]]):
        Path("docs", f"{number}.txt").write_text(text)

    def read(*flags):
        shown = json.loads(cli("ask", "Whose boat?", "docs", "--read", "--json", *flags).out)
        return [each["text"] for each in shown["read"]]

    assert TEXTS[1] not in read()
    assert read("--search-model", "encoder")[0] == TEXTS[1]
    assert "./docs: cannot be loaded" in refused("ask", "Who?", "docs", "--search-model", "./docs")


@pytest.mark.slow
def test_text_and_markdown_need_no_heavy_package():
    Path("a.md").write_text("# Mill\n" + MILL)
    code = (
        "import sys, bidaf; bidaf.Documents.load('a.md').nearest('mill');"
        "print(*{'torch', 'jax', 'scipy', 'mammoth', 'pypdfium2', 'docutils'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b""
