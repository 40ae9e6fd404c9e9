import json
import os
from pathlib import Path
from types import SimpleNamespace

import pytest
import spacy
import torch
from hypothesis import settings

from bidaf import Reader
from bidaf.cli import main
from preprocess.folder import load_prepared
from tests.helpers import SMALL, squad

NAMES = {"Ada Finch": "PERSON", "Omar Reyes": "PERSON", "1840": "DATE", "Leeds": "GPE"}

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _isolated(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(0)


@pytest.fixture
def cli(capsys):
    """Run a command in this process."""

    def run(*arguments):
        capsys.readouterr()
        try:
            code = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            code = stop.code
        out, err = capsys.readouterr()
        return SimpleNamespace(code=code, out=out, err=err)

    return run


@pytest.fixture
def refused(cli):
    """Run a command that must fail with a one-line error, and return that line."""

    def run(*arguments):
        result = cli(*arguments)
        errors = [line for line in result.err.splitlines() if line.startswith("error: ")]
        assert result.code != 0
        assert errors == result.err.splitlines()[-1:]
        return errors[0]

    return run


@pytest.fixture(scope="session")
def home(tmp_path_factory):
    """A folder with questions.json, prepared from it, and a run that has learned it by heart."""
    folder, before = tmp_path_factory.mktemp("home"), Path.cwd()
    os.chdir(folder)
    Path("questions.json").write_text(json.dumps(squad()))
    files = ["--train", "questions.json", "--dev", "questions.json"]
    assert main(["setup", *files, "--vectors", "none", "--out", "prepared"]) == 0
    recipe = [
        "--max-steps",
        "60",
        "--learning-rate",
        "0.02",
        "--dropout",
        "0",
        "--word-dropout",
        "0",
    ]
    assert main(["train", "--data", "prepared", "--name", "run", *SMALL, *recipe]) == 0
    os.chdir(before)
    return folder


@pytest.fixture(scope="session")
def data(home):
    return load_prepared(home / "prepared")


@pytest.fixture(scope="session")
def checkpoint(home):
    return home / "checkpoints" / "run" / "best.pt"


@pytest.fixture
def reader(checkpoint):
    return Reader.load(checkpoint)


@pytest.fixture(scope="session")
def ruler(tmp_path_factory):
    """A spaCy pipeline that knows exactly these names."""
    pipeline, folder = spacy.blank("en"), tmp_path_factory.mktemp("ruler")
    patterns = [{"label": label, "pattern": name} for name, label in NAMES.items()]
    pipeline.add_pipe("entity_ruler").add_patterns(patterns)
    pipeline.to_disk(folder)
    return str(folder)
