import os
import shutil
from pathlib import Path

import pytest
import torch

from bidaf import Reader
from tests.helpers import MILL, ROOT, SMALL, squad, write

# Written once by `setup` and `train` on the questions in helpers.py. Never write them again:
# they stand for what users have stored. A new format version adds a folder beside this one.
FORMAT_1 = ROOT / "tests" / "fixtures" / "format-1"


def test_a_format_1_checkpoint_gives_its_answer():
    answer = Reader.load(FORMAT_1 / "run" / "last.pt").answer("When was the mill built?", MILL)
    assert (answer.text, answer.score) == ("1840", pytest.approx(0.9985, abs=1e-4))


def test_a_format_1_folder_trains_and_its_run_resumes(cli):
    assert cli("train", "--data", FORMAT_1 / "prepared", *SMALL, "--max-steps", 1).code == 0
    shutil.copytree(FORMAT_1 / "run", "checkpoints/old")
    result = cli("train", "--data", FORMAT_1 / "prepared", "--name", "old", "--resume")
    assert result.code == 0
    assert "from step 54 of 60" in result.err


def test_a_checkpoint_needs_nothing_beside_it(cli):
    write("q.json", squad())
    Path("v.txt").write_text("mill 1 2\nunseen 3 4\n")
    cli("setup", "--train", "q.json", "--vectors", "v.txt")
    cli("train", *SMALL, "--max-steps", 1)
    before = Reader.load().top_answers("Unseen?", MILL)
    Path("checkpoints/classic-concat/best.pt").rename("copy.pt")
    for leftover in Path().iterdir():
        if leftover.name != "copy.pt":
            shutil.rmtree(leftover) if leftover.is_dir() else leftover.unlink()
    reader = Reader.load("copy.pt")
    assert reader.top_answers("Unseen?", MILL) == before
    assert "unseen" in reader.vocabulary.vectors.words


def test_loading_runs_no_code(refused):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, ("ran",)

    torch.save({"format": 1, "config": MakesAFolder()}, "code.pt")
    assert "not a bidaf checkpoint" in refused("test", "sample", "--checkpoint", "code.pt")
    assert not Path("ran").exists()


def test_bad_checkpoints_are_named(refused, checkpoint):
    Path("cut.pt").write_bytes(checkpoint.read_bytes()[:5000])
    torch.save({"format": 99}, "future.pt")
    torch.save({"format": 1}, "hollow.pt")
    torch.save([1], "other.pt")
    for name, cause in [
        ("cut.pt", "cut short"),
        ("future.pt", "unknown format version 99"),
        ("hollow.pt", "damaged"),
        ("other.pt", "not a bidaf checkpoint"),
        ("absent.pt", "No such file"),
    ]:
        message = refused("test", "sample", "--checkpoint", name)
        assert name in message
        assert cause in message
