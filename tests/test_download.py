import hashlib
import io
import json
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from preprocess import sources
from preprocess.sources import Remote, data_path
from preprocess.vectors import load_vectors
from tests.helpers import squad

GOOD = json.dumps(squad()).encode()


@pytest.fixture
def publish(monkeypatch):
    """Point "squad" and GloVe at a loopback server. Returns the list of requests."""
    requests, reply = [], {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_response(reply["status"])
            self.send_header("Content-Length", len(reply["body"]) + reply["lost"])
            self.end_headers()
            self.wfile.write(reply["body"])

        def log_message(self, *_):
            pass

    def serve(body, status=200, lost=0, md5=None):
        reply.update(body=body, status=status, lost=lost)
        url = f"http://127.0.0.1:{server.server_port}/file"
        monkeypatch.setitem(sources.DATA_SETS, "squad", {"dev": Remote("dev.json", url, md5)})
        monkeypatch.setitem(sources.GLOVE, "glove.6B.100d", Remote("glove.6B.zip", url))
        return requests

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield serve
        server.shutdown()


def test_a_data_set_downloads_once(publish):
    requests = publish(GOOD, md5=hashlib.md5(GOOD).hexdigest())
    assert data_path("squad", "dev") == data_path("squad", "dev") == Path("data/dev.json")
    assert Path("data/dev.json").read_bytes() == GOOD
    assert len(requests) == 1


def test_glove_is_checked_and_downloads_once(publish):
    publish(b"<html>")
    with pytest.raises(ValueError, match="could not download"):
        load_vectors("glove.6B.100d")
    with zipfile.ZipFile(body := io.BytesIO(), "w") as archive:
        archive.writestr("glove.6B.100d.txt", "mill 1 2\n")
    requests = publish(body.getvalue())
    assert (
        load_vectors("glove.6B.100d")[0].words == load_vectors("glove.6B.100d")[0].words == ["mill"]
    )
    assert len(requests) == 2


@pytest.mark.parametrize(
    "reply",
    [
        {"body": b"", "status": 404},
        {"body": b"<html>Sign in</html>"},
        {"body": GOOD, "lost": 10},
        {"body": GOOD, "md5": "0" * 32},
    ],
)
def test_a_failed_download_keeps_nothing_and_says_what_to_do(publish, refused, reply):
    publish(**reply)
    message = refused("test", "squad")
    assert all(part in message for part in ["http://127.0.0.1", "data/dev.json", "'sample'"])
    assert not list(Path("data").glob("*"))


def test_a_test_set_cannot_be_trained_on(refused):
    assert "no training file" in refused("setup", "--train", "bioasq")
