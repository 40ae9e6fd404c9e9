from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from bidaf import Reader
from bidaf.storage.checkpoint import Checkpoint
from bidaf.storage.to_onnx import export
from preprocess.folder import load_prepared, save_prepared
from preprocess.sources.vectors import NO_VECTORS
from preprocess.vocabulary import Vocabulary
from tests.helpers import small_model


def stems(words, language="en"):
    return Vocabulary.fit({}, NO_VECTORS, "a-z", 24, language).lexicon(["", *words]).stems


@pytest.mark.parametrize(
    ("language", "forms"),
    [
        ("en", "die dies Died dying"),
        ("en", "carry carried"),
        ("en", "use used using"),
        ("en", "win won winning"),
        ("en", "write wrote written"),
        ("en", "found founded"),
        ("en", "produce production"),
        ("en", "Malmo Malmö"),
        ("de", "Haus Häuser"),
    ],
)
def test_the_forms_of_a_word_share_a_stem(language, forms):
    assert len(set(stems(forms.split(), language)[1:])) == 1


@pytest.mark.parametrize(
    ("language", "words"),
    [("en", "win wind wine won't 1840 1841 , ."), ("de", "Hut Hund led lead"), ("zh", "书 水")],
)
def test_other_words_do_not(language, words):
    assert len(set(stems(words.split(), language)[1:])) == len(words.split())


@given(st.text(st.characters(), min_size=1))
@example("\u0301")
@example("a\ud800")
def test_no_word_matches_the_padding(word):
    padding, stem = stems([word])
    assert stem != padding


@pytest.mark.parametrize("snowball", [False, True])
def test_a_reader_keeps_the_stems_that_it_learned_with(data, snowball):
    vocabulary = replace(data.vocabulary, snowball=snowball)
    save_prepared(replace(data, vocabulary=vocabulary, files=None), Path("folder"), [])
    saved = Checkpoint(small_model(vocabulary, match_features=True), vocabulary, {})
    saved.save(Path("reader.pt"))
    Path("reader.onnx").write_bytes(export(saved))
    for each in load_prepared(Path("folder")), Reader.load("reader.pt"), Reader.load("reader.onnx"):
        die, died = each.vocabulary.stems(["die", "died"])
        assert (die == died) == snowball
