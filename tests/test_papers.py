import shutil
from pathlib import Path

from benchmarks import papers
from tests.helpers import SMALL


def test_the_rerun_goes_on_where_it_stopped(home, ruler):
    questions = str(home / "questions.json")
    shutil.copy(questions, "reworded.json")
    command = ["--data", str(home / "prepared"), "--tests", questions, "--ner-model", ruler]
    command += ["--paraphrases", questions, "reworded.json", "--seeds", "1", *SMALL]
    out = Path("checkpoints/papers")
    papers.main(command)
    tables, trained = (out / "tables.md").read_text(), (out / "none-0/best.pt").stat().st_mtime_ns
    assert "| concat+ner over concat |" in tables
    assert (out / "differences.png").exists()

    shutil.rmtree(out / "highway-0")
    papers.main(command)
    assert (out / "tables.md").read_text() == tables
    assert (out / "none-0/best.pt").stat().st_mtime_ns == trained
