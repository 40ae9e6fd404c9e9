import json
import os
import subprocess
import sys
import zipfile
from importlib import import_module
from pathlib import Path

import pytest
import torch

from bidaf import Documents, Reader
from bidaf.documents.ranking import FITS
from bidaf.storage.bundled import BUNDLED_EXPORT
from bidaf.storage.runs import BUNDLED
from tests.helpers import MILL, ROOT


def test_with_no_run_the_bundled_reader_answers_and_says_so(caplog):
    reader = Reader.load()
    assert "bundled reader" in caplog.text
    assert reader.answer("Who built the mill?", MILL).text == "Ada Finch"
    best, *others = reader.top_answers("Who built the mill?", MILL)
    assert best.confidence > 0.7 > 0.2 > max(other.confidence for other in others)
    assert FITS[reader.identity]["name"] == "bundled"
    assert BUNDLED.stat().st_size + BUNDLED_EXPORT.stat().st_size < 12_000_000


def test_the_bundled_reader_doubts_a_date_of_something_else():
    reader = Reader.load("bundled")
    passage = "Ada Finch was an engineer from Leeds. Her bridge over the Lune opened in 1840."
    opened, died = (
        reader.answer(question, passage)
        for question in ("When did the bridge open?", "When did she die?")
    )
    assert opened.text == died.text == "1840"  # it still gives its best guess
    assert reader.doubts(died) and not reader.doubts(opened)


@pytest.mark.slow
def test_ask_gives_the_bundled_readers_answers_without_torch():
    question = "Why does the Moon always show us the same face?"
    command = ["ask", question, str(ROOT / "docs"), "--json"]
    script = f"import sys, bidaf.cli; bidaf.cli.main({command}); sys.exit('torch' in sys.modules)"
    said = json.loads(subprocess.check_output([sys.executable, "-c", script]))
    best = Reader.load("bundled").search(question, Documents.load(ROOT / "docs"))[0]
    assert (said["text"], said["start"]) == (best.text, best.start)
    assert said["confidence"] == pytest.approx(best.confidence, abs=1e-4)


def test_the_bundled_export_is_of_todays_reader_and_repeats_none_of_its_weights():
    exported, reader = Reader.load(BUNDLED_EXPORT), Reader.load("bundled")
    assert isinstance(reader.model, torch.nn.Module)
    for name in "identity", "calibration", "min_presence", "threshold", "hedge":
        assert getattr(exported, name) == getattr(reader, name)
    assert BUNDLED_EXPORT.stat().st_size < BUNDLED.stat().st_size / 10


@pytest.mark.slow
def test_the_wheel_holds_the_command_the_sample_and_the_reader(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall("site")
    assert "bidaf = bidaf.cli:main" in next(Path("site").glob("*/entry_points.txt")).read_text()

    command = [sys.executable, "-m", "bidaf", "test", "sample", "--json"]
    environment = os.environ | {"PYTHONPATH": "site"}
    done = subprocess.run(command, env=environment, check=True, capture_output=True)
    assert json.loads(done.stdout)["sample"]["f1"] > 70
    assert Path("site/bidaf/bundled", BUNDLED_EXPORT.name).exists()
    assert sum(path.stat().st_size for path in Path("site").rglob("*")) < 25_000_000


DOCUMENTED = {
    "bidaf": "Reader Answer Documents Inspection Detail QLSC explain reply review load_questions",
    "bidaf.cli": "main",
    "bidaf.config": "ModelConfig PRESETS",
    "bidaf.networks": "NETWORKS",
    "bidaf.inference.backend": "Output",
    "bidaf.inference.ner": "Weights",
    "bidaf.model.network": "BiDAF",
    "bidaf.model.base": "Network to_tensors",
    "bidaf.model.embedding": "Embedding Fusion FUSIONS",
    "bidaf.model.contextual": "with_features",
    "bidaf.model.lstm": "BiLSTM",
    "bidaf.model.masking": "hide_padding",
    "preprocess.tokens": "tokenize",
    "preprocess.folder": "load_prepared",
    "preprocess.corpus": "Corpus",
    "preprocess.records": "Passage Question",
}


def test_every_documented_name_keeps_its_import_path():
    for module, names in DOCUMENTED.items():
        assert all(getattr(import_module(module), name) for name in names.split())
