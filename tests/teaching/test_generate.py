import json
import os
import re
from itertools import count
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bidaf import Reader, load_questions
from bidaf.cli import adapt as adapt_command
from bidaf.storage.run_summaries import summary
from bidaf.teaching import adapt, generate, generator
from bidaf.teaching.chunks import chunks_of, read_chunks
from bidaf.training.loop import Run
from preprocess.sources.names import data_path
from tests.helpers import MILL, squad, write

SAMPLE = data_path("sample", "train")
LONG = "It stands in Leeds, by the river Aire."


class Parrot:
    """Stands in for the language model: it asks about the prompt's longest word."""

    stop_at = None

    def __init__(self, name):
        self.name, self.calls = name, count(1)

    def __call__(self, prompts, seed):
        if next(self.calls) == self.stop_at:
            raise KeyboardInterrupt
        words = [max(re.findall(r"\w+", prompt)[6:-6] or ["it"], key=len) for prompt in prompts]
        return [f"What of {word} {seed % 3}{'?' * (len(word) > 5)}" for word in words]


@pytest.fixture
def parrot(monkeypatch):
    monkeypatch.setattr(generator, "Generator", Parrot)
    monkeypatch.setattr(adapt, "Generator", Parrot)
    monkeypatch.setattr(generate, "BLOCK", 16)


@given(st.lists(st.tuples(st.integers(1, 70), st.sampled_from([". ", "!\n", "\n\n"])), min_size=1))
def test_every_fitting_sentence_is_in_one_chunk_and_is_a_slice_of_it(sizes):
    sentences = [
        f"Start{n} " + "word " * size + f"end{stop}" for n, (size, stop) in enumerate(sizes)
    ]
    text = "".join(sentences)
    chunks = list(chunks_of("", "Mills.\n\n", text))
    found = [chunk.text[start:end].strip() for chunk in chunks for start, end in chunk.sentences]
    assert found == [each.strip() for each in sentences if 8 <= len(each.split()) <= 59]
    assert all(chunk.text.removeprefix("Mills.\n\n") in text for chunk in chunks)


def test_every_kind_of_path_gives_its_text():
    Path("notes").mkdir()
    Path("notes/a.txt").write_text(MILL)
    Path("table.csv").write_text(f'context,question\n"{MILL}",Who?\n')
    write("prose.jsonl", {"text": MILL})
    for path in "notes", "notes/a.txt", "table.csv", "prose.jsonl":
        assert [chunk.text for chunk in read_chunks([path])] == [MILL]
    assert read_chunks([str(write("q.json", squad()))])[0].text == MILL


@pytest.mark.parametrize("title, stop", [("The mill", "."), ("The mill (why here?)", "")])
def test_every_chunk_stands_under_its_heading_as_it_does_for_ask(title, stop):
    text = " ".join(f"Wheel {n} of the mill was built of oak by Ada Finch." for n in range(24))
    Path("mill.md").write_text(f"# {title}\n\n{text}")
    write("mill.jsonl", {"title": title, "text": text})
    write("questions.jsonl", {"title": "The_mill", "context": text, "question": "Who?"})
    document, record, asked = (
        [chunk.text for chunk in read_chunks([path])]
        for path in ("mill.md", "mill.jsonl", "questions.jsonl")
    )
    assert len(asked) == 3
    assert document == record == [f"{title}{stop}\n\n{each}" for each in asked]


def test_a_tables_cell_is_asked_about_with_its_headers():
    Path("ships.md").write_text("| Ship | Retired |\n|---|---|\n| Osprey | 2003 |\n")
    [chunk] = read_chunks(["ships.md"])
    assert chunk.text.endswith("Osprey, Retired: 2003")
    assert chunk.sentence(*chunk.sentences[0]) == "The Retired of Osprey is 2003."


@pytest.mark.parametrize(
    "before, sentence",
    [("", "However, the rule is: pay first."), (f"{LONG} ", "In Leeds, Ada said: it is mine.")],
)
def test_prose_with_a_colon_is_not_taken_for_a_cell(before, sentence):
    [chunk] = chunks_of("", "", before + sentence)
    assert chunk.sentence(*chunk.sentences[-1]) == sentence


def test_the_file_is_an_ordinary_seeded_question_file(cli, parrot):
    for out, seed in [("a.jsonl", 0), ("b.jsonl", 0), ("c.jsonl", 1)]:
        assert cli("generate", SAMPLE, "--out", out, "--count", 40, "--seed", seed).code == 0
    a, b, c = (Path(f"{name}.jsonl").read_text() for name in "abc")
    assert a == b != c
    assert json.loads(a.splitlines()[0])["written_by"] == "google/flan-t5-small"
    questions = [
        (p.text, q.text, q.answers) for p in load_questions("a.jsonl") for q in p.questions
    ]
    assert len(set(questions)) == 40
    assert all(text.endswith("?") and answers is None for _, text, answers in questions)


def test_a_stopped_command_goes_on_to_the_same_file(cli, parrot, monkeypatch):
    command = ["generate", SAMPLE, "--count", 60, "--out"]
    cli(*command, "whole.jsonl")
    with monkeypatch.context() as patch:
        patch.setattr(Parrot, "stop_at", 3)
        assert cli(*command, "parts.jsonl").code == 130
    [unfinished] = Path().glob("*.unfinished")
    unfinished.write_bytes(unfinished.read_bytes()[:-9])  # as a power cut might leave it
    assert "Going on" in cli(*command, "parts.jsonl").err
    assert Path("parts.jsonl").read_bytes() == Path("whole.jsonl").read_bytes()
    assert sorted(path.name for path in Path().iterdir()) == ["parts.jsonl", "whole.jsonl"]


def test_a_small_text_gives_what_it_can(cli, parrot):
    Path("a.txt").write_text(MILL)
    assert "gave only" in cli("generate", "a.txt", "--out", "q.jsonl", "--count", 10**6).err


def test_refusals(cli, refused, parrot):
    Path("short.txt").write_text("Too short.")
    Path("de.txt").write_text(
        "Die Mühle steht seit vielen Jahren am Ufer des kleinen Flusses. " * 9
    )
    Path("zh.txt").write_text("磨坊建于一八四零年。" * 9)
    Path("mill.txt").write_text(MILL)
    write("bad.jsonl", {"text": MILL}, {"title": "No text"})
    assert "no sentence" in refused("generate", "short.txt", "--out", "q.jsonl")
    assert "bad.jsonl: line 2: missing field" in refused(
        "generate", "bad.jsonl", "--out", "q.jsonl"
    )
    assert "not English" in refused("adapt", "de.txt")
    assert "not English" in refused("adapt", "zh.txt")
    assert "too few to learn from" in refused("adapt", "mill.txt")

    command = ["generate", SAMPLE, "--count", 2, "--out", "q.jsonl"]
    assert (cli(*command).code, cli(*command).code) == (0, 0)
    Path("q.jsonl").write_text(Path("q.jsonl").read_text().replace("}", ',"answer":"mine"}', 1))
    assert "q.jsonl" in refused(*command)
    assert "mine" in Path("q.jsonl").read_text()


@pytest.mark.slow
def test_adapt_goes_on_after_a_stop_and_ends_with_an_ordinary_run(
    cli, parrot, checkpoint, monkeypatch
):
    monkeypatch.setattr(adapt_command, "MIN_WORDS", 100)
    # In two epochs of so few questions, any gain would be luck.
    monkeypatch.setitem(adapt.RECIPE, "epochs", 15)
    monkeypatch.setitem(adapt.RECIPE, "learning_rate", 1e-2)
    command = ["adapt", SAMPLE, "--count", 80, "--teacher", "bundled", "--init", checkpoint]
    with monkeypatch.context() as patch:
        patch.setattr(Run, "_asked_to_stop", lambda run: run.trainer.step == 3)
        assert cli(*command).code > 128
    monkeypatch.setattr(Parrot, "stop_at", 1)  # it must not be needed again
    done = cli(*command)
    assert "from step 3 of" in done.err
    before, *_, after = summary(Path(done.out.split()[-1], "best.pt"))[1]["history"]
    assert after["loss"] < before["loss"]
    assert f"{before['f1']:.1f} before, {after['f1']:.1f} after" in done.out
    assert "Agreement with the teacher" in done.out
    assert Reader.load(done.out.split()[-1]).answer("Who?", MILL).text
    assert cli(*command).out == done.out

    [train], [held_out] = (Path("data").rglob(name) for name in ("train.jsonl", "held-out.jsonl"))
    texts = [{passage.text for passage in load_questions(str(file))} for file in (train, held_out)]
    assert not texts[0] & texts[1]


@pytest.mark.slow
@pytest.mark.skipif(not os.environ.get("BIDAF_HUB_TESTS"), reason="set BIDAF_HUB_TESTS=1")
def test_the_real_generator_writes_seeded_questions():
    write_questions = generator.Generator(generator.DEFAULT_GENERATOR)
    prompts = [prompt.format(LONG) for prompt in generator.PROMPTS] * 4
    first, other, again = (write_questions(prompts, seed) for seed in (1, 2, 1))
    assert first == again != other
    assert sum(question.endswith("?") for question in first) >= 4
