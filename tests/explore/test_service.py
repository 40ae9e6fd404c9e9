"""The server's routes, and the command that serves them."""

import json
import signal
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
import requests

from bidaf import Answer, Documents
from bidaf.explore.mistakes import QuestionFile
from bidaf.explore.readers import Readers
from bidaf.explore.server import wsgi_app
from preprocess.support.errors import InputError
from tests.explore.texts import FILLER, FRENCH, LONG, TESLA
from tests.helpers import MILL, flat, write

ASKED = {"question": "Who built the mill?", "passage": MILL}


@pytest.fixture
def app(make_app):
    return make_app(documents=True)


def post(app, route, **body):
    return app.test_client().post(f"/api/{route}", json=body).json


def test_the_service_gives_what_ask_gives(app, cli):
    Path("mill.txt").write_text(MILL)
    asked = cli("ask", ASKED["question"], "mill.txt", "--json", "--checkpoint", "bundled")
    served = post(app, "answer", **ASKED)
    said = json.loads(asked.out)
    near = {name: pytest.approx(said[name], abs=1e-5) for name in ("score", "confidence")}
    assert served == said | near | {"file": None, "reader": "bundled"}


def test_the_service_gives_what_the_page_gives(app):
    passage = "\n\n".join([FILLER * 5, "Ada Finch was a miller.", FILLER * 5 + "She built it."])
    served = post(app, "answer", question="Who was a miller?", passage=passage)
    [view] = post(app, "inspect", question="Who was a miller?", passage=passage)["views"]
    for field in ("text", "start", "end", "score", "confidence"):
        assert served[field] == view["answers"][0][field]
    assert passage[served["start"] : served["end"]] == served["text"] == "Ada Finch"
    assert served["line"] == 3


def test_a_passage_too_long_for_the_page_is_still_served(app):
    asked = {"question": "Who built the mill?", "passage": LONG}
    assert "20,000 characters" in post(app, "inspect", **asked)["error"]
    served = post(app, "answer", **asked)
    assert LONG[served["start"] : served["end"]] == "Ada Finch"


def test_context_means_passage_and_only_its_absence_searches(app):
    assert post(app, "answer", question=ASKED["question"], context=MILL)["text"] == "Ada Finch"
    assert post(app, "answer", question="Who painted the ferry?")["file"].endswith("ferry.txt")
    assert "'text'" in post(app, "answer", question="Who?", text=MILL)["error"]


def test_the_page_marks_and_doubts_what_the_search_found():
    sections = {"Ferry": "Omar Reyes painted the ferry.", "Mill": MILL}
    Path("town.md").write_text(
        "".join(f"# {name}\n\n{text}\n\n" for name, text in sections.items())
    )
    app = wsgi_app("bundled", Documents.load("town.md"))
    for question in ["Who built the mill?", "Which gas do plants breathe?"]:
        served = post(app, "answer", question=question)
        [view] = post(app, "inspect", question=question)["views"]
        passage = "".join(gap + word for *_, gap, word in view["tokens"])
        assert passage[slice(*view["spans"][0])] == served["text"]
        assert (view["doubtful"], view["can_doubt"]) == (served["doubtful"], True)


def test_health_does_not_wait_for_the_reader(app):
    with app.busy():
        assert app.test_client().get("/api/health").json == {"status": "ok", "readers": ["bundled"]}


def test_the_wsgi_entry_answers_to_its_own_host():
    client = wsgi_app("bundled", host="qa.test").test_client()
    served = client.post("/api/answer", json=ASKED, headers={"Host": "qa.test"})
    assert served.json["text"] == "Ada Finch"


@pytest.mark.slow
def test_a_reply_to_the_page_is_bounded(make_app):
    app, passage = make_app("tiny"), "a " * 10_000
    assert "200 words" in post(app, "inspect", question="a " * 999, passage=passage)["error"]
    largest = {"question": "a " * 200, "passage": passage}
    response = app.test_client().post("/api/inspect", json=largest)
    assert len(response.data) < 1_000_000
    [view] = response.json["views"]
    assert view["spans"][0][0] in [start for _, start, *_ in view["tokens"]]


@pytest.mark.parametrize(
    ("passage", "foreign"),
    [(MILL + FILLER, False), (FRENCH, True), ("磨坊是芬奇建造的。", True), ("1840", False)],
)
def test_another_language_is_noticed(app, passage, foreign):
    assert post(app, "inspect", question="Who?", passage=passage)["views"][0]["foreign"] == foreign


def listed(records, *said, **query):
    """A page of Mistakes, by readers that give each id the answer in their dictionary."""

    def reader(texts):
        def answer(passage):
            start = passage.text.index(text := texts[passage.questions[0].id])
            return [Answer(text, start, start + len(text), 0.5)]

        return SimpleNamespace(
            read=lambda some: [*map(answer, some)],
            scripts=set(),
            vocabulary=SimpleNamespace(words=[]),
        )

    readers = Readers(["0", "1"][: len(said)], lambda name, ner: reader(said[int(name)]))
    file = QuestionFile(str(write("q.jsonl", *records)), [], readers)
    while "rows" not in (page := file.page(query)):
        time.sleep(0.01)
    return page


def test_readers_disagree_where_just_one_is_right():
    labelled = [flat(id=name, answers=["the mill"]) for name in ("article", "both wrong", "one")]
    one = {"article": "mill", "both wrong": "Leeds", "one": "mill", "same": "mill", "not": "Ada"}
    other = dict.fromkeys(one, "the mill") | {"both wrong": "1840", "one": "Leeds"}
    page = listed([*labelled, flat(id="same"), flat(id="not")], one, other, disagree="1")
    assert [row[0]["id"] for row in page["rows"]] == ["one", "not"]


def test_each_menu_counts_under_the_other_filters():
    records = [
        flat(id="1", answers=["Ada Finch"]),
        flat(id="2", question="When?", answers=["1840"]),
        flat(id="3", question="When?", answers=["in 1840"]),
        flat(TESLA, "When?", "4", answers=["1887"]),
    ]
    said = {"1": "Ada Finch", "2": "1840", "3": "1840", "4": "1887"}
    page = listed(records, said, kind="right", word="when", text="leeds")
    assert dict(page["kinds"]) == {"right": 1, "edges": 1}
    assert dict(page["words"]) == {"who": 1, "when": 1}


@pytest.mark.parametrize("shift", range(0, 12, 3))
def test_excerpts_are_cut_at_words(shift):
    passage = "unmistakable " * 99 + "x" * shift + " Ada Finch " + "unmistakable " * 99
    [[row]] = listed([flat(passage, answers=["Ada Finch"])], {"1": "Ada Finch"})["rows"]
    [[start, text]] = row["excerpts"]
    assert start > 0 and passage[start:].startswith(text) and len(text) < 1300
    assert text.split()[0] == text.split()[-1] == "unmistakable"


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ({"json": ASKED, "headers": {"Host": "other.test"}}, 403),
        ({"json": ASKED, "headers": {"Origin": "http://other.test"}}, 403),
        ({"json": ASKED, "headers": {"Origin": "http://localhost:1"}}, 403),
        ({"json": ASKED | {"passage": "a" * 1_000_001}}, 413),
        ({"json": ASKED | {"question": " "}}, 400),
        ({"json": ASKED | {"passage": ["a"]}}, 400),
        ({"json": ASKED | {"top_k": 0}}, 400),
        ({"json": ASKED | {"passage": " "}}, 400),
        ({"json": ASKED | {"topk": 3}}, 400),
        ({"json": ASKED | {"context": MILL}}, 400),
        ({"data": "[" * 100_000}, 400),
    ],
)
def test_refused_requests_say_why(app, options, status):
    response = app.test_client().post("/api/answer", **options)
    assert (response.status_code, list(response.json)) == (status, ["error"])


def test_a_request_cannot_name_a_file(app):
    write("other.jsonl", flat())
    for path in (
        "/api/mistakes?source=other.jsonl",
        "/api/question?source=other.jsonl&id=1",
        "/static/../server.py",
    ):
        assert app.test_client().get(path).status_code == 404


def test_the_command_refuses_a_third_reader_and_a_bad_port(refused):
    assert "one or two" in refused("explore", "--checkpoint", "a", "b", "c")
    assert "--port" in refused("explore", "--port", 70_000)


def test_the_search_model_reaches_the_documents(refused, monkeypatch):
    def load(paths, search_model):
        raise InputError(f"{paths} with {search_model}")

    monkeypatch.setattr(Documents, "load", load)
    flags = ["--search-model", "encoder", "--port", 0]
    assert "['a.md'] with encoder" in refused("explore", "a.md", *flags)
    assert "needs a document" in refused("explore", *flags)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="it sends Ctrl-C as a signal")
def test_the_command_serves_with_waitress_until_ctrl_c():
    with subprocess.Popen(
        [sys.executable, "-m", "bidaf", "explore", "--port", "0"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # `pytest &` ignores it
    ) as server:
        try:
            home = server.stdout.readline().split()[1]
            served = requests.post(f"{home}api/answer", json=ASKED, timeout=60)
            large = requests.post(f"{home}api/answer", data="a" * 2_000_000, timeout=60)
            server.send_signal(signal.SIGINT)
            assert "Traceback" not in server.communicate(timeout=60)[1]
        finally:
            server.kill()
    assert served.headers["Server"] == "waitress"
    assert (served.json()["text"], served.json()["reader"]) == ("Ada Finch", "bundled")
    assert "1,000,000 bytes" in large.json()["error"]
