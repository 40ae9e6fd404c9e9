"""Moved questions, case noise and confidence."""

from pathlib import Path

import numpy as np
import pytest

from bidaf import Reader
from bidaf.config import TrainConfig
from bidaf.inference.confidence import Calibration, evidence
from bidaf.inference.reading import says_nothing
from bidaf.training.augment.moved import Neighbours
from bidaf.training.batching import Batches
from bidaf.training.example import ABSENT
from bidaf.training.loop import Run
from preprocess.prepare import prepare
from tests.helpers import MILL, ROOT, SMALL, flat, small_model, write


def test_a_moved_question_goes_to_a_like_passage_or_a_far_one_without_its_answer():
    others = ["Ada Finch sold the mill.", "The mill was built of stone.", "Dogs bark."]
    file = write("q.json", flat(answers=["Ada Finch"]), *(flat(text, id=text) for text in others))
    data, _ = prepare([file], file, "none", Path("out"))
    batches = Batches(data, small_model(data.vocabulary), TrainConfig(moved=1, epochs=40))
    last_words = []
    for step in range(40):
        [moved] = [example for example in batches[step] if example.target[0] == ABSENT]
        last_words.append(data.train.words[moved.passage[-2]])
    assert set(last_words) == {"stone", "bark"}
    assert last_words.count("stone") > last_words.count("bark")


def test_a_moved_question_stays_among_passages_of_its_own_kind(monkeypatch):
    monkeypatch.setattr("bidaf.training.augment.moved.BLOCK", 3)
    files = []
    for kind in ("news", "stories"):
        texts = [f"{name} built the mill, say the {kind}." for name in ("Ada", "Tom", "Una")]
        rows = [flat(text, id=text, answers=[text[:3]]) for text in texts]
        files.append(write(f"{kind}.json", *rows))
    data, _ = prepare(files, files[0], "none", Path("out"))
    neighbours, random = Neighbours(data.train, data.train_lexicon), np.random.default_rng(0)
    for question, others in [(0, {1, 2}), (4, {3, 5})]:
        answer = data.train.passages[question][:1]
        assert {neighbours.pick(question, answer, random) for _ in range(50)} == others


def test_case_noise_changes_only_case_and_the_question_mark(data):
    batches = Batches(data, small_model(data.vocabulary), TrainConfig(case_noise=1, epochs=9))
    words, asked = batches.case_noise.words, set()
    for example in (example for step in range(9) for example in batches[step]):
        asked.add(" ".join(words[token] for token in example.question))
        assert words[example.passage[example.target[0]]].lower() in {
            "ada",
            "1840",
            "leeds",
            "plum",
            "omar",
        }
    assert {"who built the mill", "who built the mill ?"} <= asked
    assert len({text.lower().removesuffix(" ?") for text in asked}) == 5


def test_calibration_recovers_the_true_chances():
    random = np.random.default_rng(0)
    x = random.normal(size=5000)
    calibration = Calibration.fit(
        [[1, each] for each in x], random.random(5000) < 1 / (1 + np.exp(1 - 2 * x))
    )
    assert calibration.weights == pytest.approx([-1, 2], abs=0.15)
    assert 0.99 < Calibration.fit([[1.0]] * 200, [True] * 200).confidence([1.0]) < 1


@pytest.mark.parametrize("seed", range(5))
def test_confidence_never_falls_as_the_score_or_presence_rises(seed):
    random = np.random.default_rng(seed)
    scores, presences = random.uniform(0.01, 1, (2, 2000))
    # A free fit to this curve gives the score's log a negative weight.
    right = random.random(2000) < 0.2 + 0.7 * scores**3
    calibration = Calibration.fit([*map(evidence, scores, presences)], right)
    steps = np.geomspace(1e-12, 1, 30)
    grid = [[calibration.confidence(evidence(s, p)) for s in steps] for p in steps]
    assert np.diff(grid, axis=0).min() >= 0
    assert np.diff(grid, axis=1).min() >= 0
    assert grid[-1][0] < 0.25 < 0.7 < grid[-1][-1]


@pytest.mark.parametrize("moved", [0, 0.5])
@pytest.mark.slow
def test_validation_fits_a_confidence_and_only_moved_questions_bring_doubt(cli, moved):
    cli(
        "setup",
        "--train",
        "sample",
        "--dev",
        ROOT / "preprocess/sample/train.jsonl",
        "--vectors",
        "none",
    )
    cli("train", *SMALL, "--max-steps", 2, "--moved", moved)
    reader = Reader.load()
    answer = reader.answer("Who?", MILL)
    assert 0 < answer.confidence < 1
    assert (reader.min_presence, reader.calibration.doubt > 0) == (0, moved > 0)
    best, *others = reader.top_answers("Who?", MILL)
    assert reader.calibration.alternatives != reader.calibration.weights
    assert all(0 < other.confidence <= best.confidence for other in others)


def test_alternatives_say_something_and_have_no_confidence_that_was_not_fitted(reader):
    reader.calibration = Calibration([0, 1, 0, 0])
    best, *others = reader.top_answers("Who built the mill?", MILL, k=20)
    assert (best.confidence > 0, {other.confidence for other in others}) == (True, {None})
    assert all(
        set(other.text.replace(",", " ").split()) - {".", "the", "in", "by"} for other in others
    )
    assert [says_nothing(text) for text in (".", "In the", "IN", "1", "磨")] == [1, 1, 0, 0, 0]


@pytest.mark.slow
@pytest.mark.parametrize("dev", ["sample", ROOT / "preprocess/sample/train.jsonl"])
def test_fine_tuning_keeps_doubt_or_else_has_no_confidence_and_says_why(cli, dev):
    cli("setup", "--train", "sample", "--dev", dev, "--vectors", "none")
    said = cli("train", "--init", "bundled", "--max-steps", 1, "--batch-size", 4).err
    assert "can doubt, so this run takes --moved 0.3" in said
    tuned = Reader.load("checkpoints/tuned/last.pt")
    if dev == "sample":
        assert "no confidence, and cannot doubt: fitting one takes 100" in said
        assert tuned.answer("Who?", MILL).confidence is None
    else:
        assert tuned.calibration != Reader.load("bundled").calibration
        assert tuned.doubts(tuned.answer("What share of a pension is paid on retiring?", MILL))


def test_a_save_between_validations_has_no_confidence(cli, monkeypatch):
    dev = ROOT / "preprocess/sample/train.jsonl"
    cli("setup", "--train", "sample", "--dev", dev, "--vectors", "none")
    monkeypatch.setattr(Run, "_asked_to_stop", lambda run: run.trainer.step == 3)
    cli("train", *SMALL, "--max-steps", 9, "--validate-every", 2, "--name", "run")
    assert Reader.load("checkpoints/run/best.pt").calibration
    assert not Reader.load("checkpoints/run/last.pt").calibration
