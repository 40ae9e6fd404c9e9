import json
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from bidaf import Reader
from bidaf.config import TrainConfig
from bidaf.machine.devices import cpu_has_bf16
from bidaf.teaching import labels as teaching
from bidaf.training.batching import Batches
from preprocess.folder import UNANSWERABLE, load_prepared
from preprocess.formats.layouts import read_passages
from preprocess.prepare import prepare
from preprocess.teacher import TeacherLogits
from tests.helpers import PASSAGES, SMALL, flat, small_model, write


@given(st.integers(1, 40), st.data())
def test_a_teachers_chances_in_a_window(length, data):
    start = data.draw(st.integers(0, length - 1))
    end = data.draw(st.integers(start + 1, length))
    logits = np.random.default_rng(0).normal(size=(2, length)).astype(np.float16).astype(float)
    teacher = TeacherLogits.empty(1)
    teacher.record(0, logits)
    weights = np.exp(logits / 2)
    weights[logits < np.sort(logits)[:, -min(24, length), None]] = 0
    inside = weights[:, start:end] / (1 + weights.sum(axis=1, keepdims=True))
    chances = teacher.chances(0, start, end, temperature=2)
    np.testing.assert_allclose(chances[:, 1:], inside, atol=1e-5)
    np.testing.assert_allclose(chances.sum(axis=1), 1, atol=1e-5)


@pytest.fixture
def taught(checkpoint):
    """The command that prepares questions without any gold answer."""
    write(
        "q.json",
        *(flat(context, text, name) for context in PASSAGES for name, text, _ in PASSAGES[context]),
    )
    return [
        "setup",
        "--train",
        "q.json",
        "--dev",
        "q.json",
        "--vectors",
        "none",
        "--teacher",
        checkpoint,
    ]


@pytest.mark.slow
def test_a_teacher_alone_teaches_a_reader(cli, taught, home):
    assert "5 without gold take the teacher's answer" in cli(*taught).out
    flags = ["--max-steps", 80, "--learning-rate", 0.03, "--dropout", 0, "--word-dropout", 0]
    cli("train", *SMALL, *flags, "--teacher-weight", 1)
    [result] = json.loads(cli("test", home / "questions.json", "--json").out).values()
    assert result["f1"] == 100


@pytest.mark.skipif(not cpu_has_bf16(), reason="needs bfloat16")
def test_a_teacher_in_bfloat16_gives_nearly_the_same_labels(cli, taught):
    cli(*taught, "--out", "full")
    cli(*taught, "--out", "half", "--bf16")
    full, half = load_prepared(Path("full")), load_prepared(Path("half"))
    assert half.spans.tolist() == full.spans.tolist()
    assert not np.array_equal(half.teacher.logits, full.teacher.logits)
    np.testing.assert_allclose(half.teacher.logits[:, :, 0], full.teacher.logits[:, :, 0], atol=0.5)


@pytest.mark.slow
def test_a_cpu_without_bfloat16_labels_and_trains_in_float32(cli, taught, monkeypatch):
    # As on Apple silicon, whose torch has no oneDNN at all.
    monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: False)
    monkeypatch.setattr(torch.ops.mkldnn, "_is_mkldnn_bf16_supported", None)
    weights = []
    for name, flags in {"plain": [], "asked": ["--bf16"]}.items():
        labelled = cli(*taught, "--out", name, *flags)
        trained = cli("train", "--data", name, "--name", name, *SMALL, "--max-steps", 3, *flags)
        for result in labelled, trained:
            assert result.err.count("this CPU has no bfloat16") == len(flags)
        weights.append(Reader.load(f"checkpoints/{name}/last.pt").model.state_dict())
    torch.testing.assert_close(*weights, rtol=0, atol=0)


def test_bfloat16_needs_a_teacher_that_runs_on_torch(cli, refused, taught, checkpoint):
    cli("export", checkpoint, "reader.onnx")
    assert "exported reader" in refused(*taught[:-1], "reader.onnx", "--bf16")
    assert "does nothing without --teacher" in cli(*taught[:-2], "--bf16").err


def test_the_teachers_chances_follow_their_tokens_through_decoys_and_excerpts(cli, taught):
    cli(*taught)
    data = load_prepared(Path("data/prepared"))
    config = TrainConfig(decoys=1, excerpts=1, excerpt_tokens=12, epochs=5)
    batches = Batches(data, small_model(data.vocabulary), config)
    for example in (example for step in range(5) for example in batches[step]):
        assert example.teacher.shape == (2, 1 + len(example.passage))
        assert (example.teacher.argmax(axis=1) - 1).tolist() == example.target.tolist()


def test_labelling_goes_on_where_it_stopped(cli, taught, monkeypatch):
    monkeypatch.setattr(teaching, "QUESTIONS_AT_ONCE", 2)
    record, calls = TeacherLogits.record, []

    def stop_at_the_third(self, *arguments):
        calls.append(1)
        if len(calls) == 3:
            raise KeyboardInterrupt
        record(self, *arguments)

    monkeypatch.setattr(TeacherLogits, "record", stop_at_the_third)
    assert cli(*taught).code == 130
    assert "3 of 5 questions left" in cli(*taught).err
    assert np.isfinite(load_prepared(Path("data/prepared")).teacher.logits[:, :, 0]).all()


def test_another_folder_reuses_the_labels_of_the_same_weights_only(cli, taught):
    cli(*taught)
    Path("q.json").write_text(
        json.dumps(flat(id="new", question="Who?")) + "\n" + Path("q.json").read_text()
    )
    assert "1 of 6 questions left" in cli(*taught, "--out", "other").err
    first, other = (load_prepared(Path(name), False) for name in ("data/prepared", "other"))
    np.testing.assert_array_equal(other.teacher.logits[1:], first.teacher.logits)
    assert "6 of 6 questions left" in cli(*taught[:-1], "bundled").err
    assert b"mill" not in Path("data/labels.sqlite").read_bytes()


def test_a_question_that_comes_twice_is_labelled_once(reader, caplog):
    passages = read_passages(write("q.json", flat(), flat(id="2", question="Where?"), flat(id="3")))
    with caplog.at_level("INFO"):
        logits, spans = teaching.ReaderAsTeacher(reader, "teacher").label(passages, "en")
    assert "2 of 2 questions left" in caplog.text and len(spans) == 3
    assert logits.logits[0].tolist() == logits.logits[2].tolist() != logits.logits[1].tolist()


def test_where_the_teacher_abstains_the_label_is_that_there_is_no_answer(reader):
    file = write("q.json", flat(), flat(id="2", answers=["Ada Finch"]))
    reader.min_presence = 2
    teacher = teaching.ReaderAsTeacher(reader, "teacher")
    data, _ = prepare([file], file, "none", Path("out"), teacher=teacher)
    assert data.spans.tolist() == [[UNANSWERABLE, UNANSWERABLE], [0, 2]]


@given(st.integers(1, 40), st.floats(0.1, 100), st.data())
def test_an_overruled_teacher_is_certain_in_any_window(length, temperature, data):
    def span():
        start = data.draw(st.integers(0, length - 1))
        return start, data.draw(st.integers(start + 1, length))

    (first, after), (start, end) = span(), span()
    teacher = TeacherLogits.empty(1)
    teacher.record(0, np.random.default_rng(0).normal(size=(2, length)))
    teacher.overrule(0, first, after)
    classes = [1 + token - start if start <= token < end else 0 for token in (first, after - 1)]
    certain = np.eye(1 + end - start)[classes]
    np.testing.assert_allclose(teacher.chances(0, start, end, temperature), certain, atol=1e-6)


def test_gold_answers_overrule_the_teacher_only_in_the_files_named(cli, checkpoint):
    write("a.json", flat(id="1", answers=["1840"]))
    write("b.json", flat(id="1", answers=["1840"]), flat(id="2", answers=[]), flat(id="3"))
    command = ["setup", "--train", "a.json", "b.json", "b.json", "--dev", "a.json"]
    command += ["--vectors", "none", "--teacher", checkpoint]
    cli(*command, "--out", "plain")
    cli(*command, "--out", "gold", "--gold-only", Path("b.json").resolve())
    plain, gold = load_prepared(Path("plain")), load_prepared(Path("gold"))
    assert gold.identity != plain.identity  # or a stopped run could resume on the other
    np.testing.assert_array_equal(gold.spans, plain.spans)
    kept = (gold.teacher.logits == plain.teacher.logits).all(axis=(1, 2))
    assert kept.tolist() == [True, False, False, True, False, False, True]
    start, end = gold.spans[1]
    answered, unanswerable = (gold.teacher.chances(row, 0, end, 3) for row in (1, 2))
    assert answered[0, 1 + start] == answered[1, end] == 1
    assert unanswerable[:, 0].tolist() == [1, 1]


def test_gold_only_needs_a_training_file_and_a_teacher(cli, refused, taught):
    assert "other.json: --gold-only names it" in refused(*taught, "--gold-only", "other.json")
    said = cli("setup", "--train", "sample", "--vectors", "none", "--gold-only", "sample").err
    assert "--gold-only does nothing without --teacher" in said


def test_setup_counts_the_answers_that_the_teacher_misses_in_each_file(reader, caplog):
    a = write("a.json", flat(answers=["Ada Finch"]), flat(id="2", answers=[]), flat(id="3"))
    b = write("b.json", flat(answers=[]))
    reader.min_presence = 2
    with caplog.at_level("INFO", "preprocess"):
        prepare([a, b], a, "none", Path("out"), teacher=teaching.ReaderAsTeacher(reader, "t"))
    missed = [line for line in caplog.messages if "finds no answer" in line]
    assert missed == [f"{a}: the teacher finds no answer to 1 of the 1 questions that have one"]


def test_a_teacher_of_another_script_is_refused(refused, taught):
    write("q.json", flat("磨坊建于一八四零年。", "磨坊何时建成？"))
    assert "reads Latin script, but the text is Chinese" in refused(*taught, "--language", "zh")


def test_a_teacher_of_another_language_is_refused(refused, taught):
    assert "the language 'en', but --language is 'de'" in refused(*taught, "--language", "de")
