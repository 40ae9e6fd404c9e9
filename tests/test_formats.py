import gzip
import json
from pathlib import Path

import pytest

from preprocess import files, records
from preprocess.formats import read_passages
from preprocess.tokens import locate
from tests.helpers import MILL, PASSAGES, flat, qas, squad, write


def lines(records):
    return "\n".join(json.dumps(record, ensure_ascii=False) for record in records)


def mrqa(context):
    entries = []
    for id, text, answer in PASSAGES[context]:
        span = [context.index(answer), context.index(answer) + len(answer) - 1]
        detected = [{"text": answer, "char_spans": [span]}]
        entries.append(
            {
                "id": "",
                "qid": id,
                "question": text,
                "answers": [answer],
                "detected_answers": detected,
            }
        )
    return {"context": context, "qas": entries}


def bioasq(wrap):
    return {
        "questions": [
            {
                "id": id,
                "body": text,
                "type": "factoid",
                "snippets": [{"text": part} for part in context.split(" ", 1)],
                "exact_answer": [wrap(answer)],
            }
            for context, entries in PASSAGES.items()
            for id, text, answer in entries
        ]
    }


def export(context):
    entries = [qa | {"id": int(qa["id"]), "is_impossible": False, "user": 7} for qa in qas(context)]
    return {"paragraphs": [{"context": context, "qas": entries, "document_id": 3}]}


FLAT = [
    flat(context, text, id, answers={"text": [answer], "answer_start": [context.index(answer)]})
    for context, entries in PASSAGES.items()
    for id, text, answer in entries
]
LAYOUTS = {
    "squad": json.dumps(squad(), indent=1),
    "export": json.dumps({"data": list(map(export, PASSAGES))}),
    "mrqa": lines([{"header": {"split": "dev"}}, *map(mrqa, PASSAGES)]),
    "mrqa without header": lines(map(mrqa, PASSAGES)),
    "flat lines": lines(FLAT),
    "flat array": json.dumps(FLAT),
    "bioasq strings": json.dumps(bioasq(str)),
    "bioasq lists": json.dumps(bioasq(lambda answer: [answer])),
}
SAVES = {
    "plain": str.encode,
    "gzip": lambda text: gzip.compress(text.encode()),
    "windows": lambda text: ("\n" + text + "\n").replace("\n", "\r\n\r\n").encode("utf-8-sig"),
}


@pytest.mark.parametrize("save", SAVES)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_questions(layout, save):
    Path("file").write_bytes(SAVES[save](LAYOUTS[layout]))
    found = [
        (p.text, q.id, q.text, q.answers, locate(p.text, q.marks[0]))
        for p in read_passages(Path("file"))
        for q in p.questions
    ]
    assert found == [
        (context, id, text, (answer,), (context.index(answer), context.index(answer) + len(answer)))
        for context, entries in PASSAGES.items()
        for id, text, answer in entries
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "the file is empty"),
        (b" \r\n", "the file is empty"),
        (b"[]", "no questions"),
        (b"<!DOCTYPE html><html>", "HTML page"),
        (gzip.compress(LAYOUTS["mrqa"].encode())[:-30], "truncated"),
        (LAYOUTS["flat lines"].encode()[:-9], "line 5, column"),
        (LAYOUTS["flat lines"].encode("cp1252"), "line 4: not UTF-8"),
        (lines([flat(), flat()]).encode(), "line 2: duplicate id '1'"),
        (lines([flat(), {"id": 2, "question": "?"}]).encode(), "line 2: missing field 'context'"),
        (lines([[flat(), flat(id=None)]]).encode(), "record 2: missing field 'id'"),
        (lines([flat(question=["a"])]).encode(), "'question' should be text"),
        (lines([flat(answers=[{"answer_start": 0}])]).encode(), "missing the field 'text'"),
        (lines([flat(answers=[{"text": "a", "answer_start": "x"}])]).encode(), "whole number"),
        (lines([flat(answer="Ada")]).encode(), "belong in 'answers'"),
        (
            b'{"data": [{"paragraphs": [{"context": "a", "qas": [{"id": 1}]}]}]}',
            "article 1: paragraph 1: question 1: missing field 'question'",
        ),
        (b"[" * 100_000, "line 1"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_gets_one_line(refused, content, cause):
    Path("bad.jsonl.gz").write_bytes(content)
    message = refused("test", "bad.jsonl.gz")
    assert "bad.jsonl.gz" in message
    assert cause in message


def test_a_missing_file_lists_the_names(refused):
    assert "squad, squad2" in refused("test", "sqad")


def test_limits(refused, monkeypatch):
    long = write("long.json", flat(context="a " * (records.MAX_PASSAGE_WORDS + 1)))
    assert "line 1: the passage is over the limit of 1,000,000 words" in refused("test", long)
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 1000)
    Path("big.gz").write_bytes(gzip.compress(b" " * 2000))
    assert "larger than the limit" in refused("test", "big.gz")


def test_numbers_as_spreadsheets_export_them():
    answers = {"text": ["Ada", "Leeds"], "answer_start": [float("nan"), 47.0]}
    [question] = read_passages(write("f.jsonl", flat(id=12.0, answers=answers)))[0].questions
    assert (question.id, [mark.start for mark in question.marks]) == ("12", [None, 47])


def test_other_bioasq_types_are_counted(caplog):
    content = bioasq(str)
    content["questions"] += [{"type": "yesno"}, {"type": "YesNo "}, {"type": "list"}]
    assert sum(len(p.questions) for p in read_passages(write("b.json", content))) == 5
    assert "2 yesno, 1 list" in caplog.text


@pytest.mark.parametrize(
    ("fields", "answers"),
    [
        ({}, None),
        ({"answers": None}, None),
        ({"answers": [], "is_impossible": False}, None),
        ({"answers": [], "is_impossible": True}, ()),
        ({"answers": {"text": [], "answer_start": []}}, ()),
        ({"answers": [{"text": 1840}]}, ("1840",)),
    ],
)
def test_unlabelled_is_told_from_unanswerable(fields, answers):
    [passage] = read_passages(write("f.jsonl", flat(**fields), flat(id="2", answers=["Ada"])))
    assert passage.questions[0].answers == answers


def test_a_flat_file_with_no_answers_at_all_is_unlabelled():
    [passage] = read_passages(write("f.jsonl", flat(answers={"text": [], "answer_start": []})))
    assert passage.questions[0].answers is None


def test_mrqa_is_scored_on_answers_and_trained_on_detected_spans():
    detected = [{"text": "the Mill.", "char_spans": [[20, 23]]}]
    entry = {"qid": "1", "question": "?", "answers": ["a mill"], "detected_answers": detected}
    [passage] = read_passages(write("f.jsonl", {"context": MILL, "qas": [entry]}))
    assert passage.questions[0].answers == ("a mill",)
    assert locate(MILL, passage.questions[0].marks[0]) == (20, 24)


def test_limits_do_not_count_outer_white_space(reader, monkeypatch):
    padded = " " * 25_600 + "Who built the mill?\u200b\n"
    [passage] = read_passages(write("q.json", flat(question=padded)))
    assert passage.questions[0].text == "Who built the mill?"
    monkeypatch.setattr(records, "MAX_PASSAGE_CHARS", len(MILL))
    assert reader.answer(padded, " " * 9 + MILL).start == 9


def test_a_question_over_the_limit_scores_zero_and_costs_no_other(cli):
    write("q.json", flat(answers=["Ada"]), flat(question="a" * 2001, id="2", answers=["Ada"]))
    result = cli("test", "q.json", "--score", write("p.json", {"1": "Ada", "2": "Ada"}), "--json")
    assert json.loads(result.out)["q.json"]["f1"] == 50
    assert "1 with a question over the limit of 2,000 characters" in result.err
    assert "empty" not in result.err
