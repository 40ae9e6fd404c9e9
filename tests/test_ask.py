import io
import json
import sys
from pathlib import Path

import pytest

from bidaf import Answer
from bidaf.cli.ask import describe
from tests.helpers import MILL


@pytest.fixture
def ask(cli, checkpoint, monkeypatch):
    Path("mill.txt").write_text(MILL, encoding="utf-8-sig")

    def run(*arguments, typed=""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(typed.encode())))
        return cli("ask", *arguments, "--checkpoint", checkpoint)

    return run


def test_the_answer_is_shown_in_its_sentence(ask, checkpoint):
    result = ask("Where does it stand?", "mill.txt")
    assert result.out.startswith("Leeds  (score ")
    assert result.out.endswith("\n    It stands in [Leeds], by the river Aire.\n")
    assert str(checkpoint) in result.err
    assert ask("Where does it stand?", typed=MILL).out == result.out


def test_a_file_alone_takes_questions_until_the_input_ends(ask):
    typed = "Who built the mill?\n\nWhen was the mill built?\n"
    first, second = map(
        json.loads, ask("mill.txt", "--json", "--top-k", 3, typed=typed).out.splitlines()
    )
    assert (first["text"], first["start"], first["end"]) == ("Ada Finch", 0, 9)
    assert (second["text"], len(second["alternatives"])) == ("1840", 2)


def test_refusals(ask):
    Path("latin.txt").write_bytes("café".encode("latin-1"))
    for arguments, cause in [
        ([], "name a text file"),
        (["Who?"], "standard input: the passage is empty"),
        (["", "mill.txt"], "the question is empty"),
        (["Who?", "latin.txt"], "latin.txt: line 1: not UTF-8"),
        (["Who?", "absent.txt"], "absent.txt: No such file"),
        (["Who?", "mill.txt", "--top-k", 0], "at least 1"),
    ]:
        result = ask(*arguments)
        assert (result.code, result.out) == (1, "")
        assert cause in result.err


def test_a_passage_cannot_steer_the_terminal():
    shown = describe(Answer("\x1b[2J", 2, 6, 0.5), "a \x1b[2J b\x07\rc", colour=False)
    assert shown == "\\x1b[2J  (score 0.50)\n    a [\\x1b[2J] b\\x07 c"
