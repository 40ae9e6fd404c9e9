"""The page's routes, and the guards around them."""

import ipaddress
import socket
from typing import Any
from urllib.parse import urlsplit

from flask import Flask, Response, abort, request
from werkzeug.exceptions import HTTPException

from bidaf import Documents, load_questions, reply
from bidaf.explore.mistakes import QuestionFile
from bidaf.explore.readers import Readers

MAX_REQUEST_BYTES = 1_000_000
MAX_TOP_K = 20
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}


def create_app(
    readers: Readers, files: dict[str, QuestionFile], documents: Documents | None, host: str
) -> Flask:
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES
    examples = [
        {"question": p.questions[0].text, "passage": p.text} for p in load_questions("sample")
    ]

    @app.before_request
    def refuse_other_sites() -> None:
        """Any page that the user has open can send requests here, or point its own name here."""
        if not _is_ours(urlsplit(f"//{request.host}").hostname or "", host):
            abort(403, "this server does not answer to that Host")
        if request.origin not in (None, f"{request.scheme}://{request.host}"):
            abort(403, "requests from other sites are refused")

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.errorhandler(HTTPException)
    def refusal(error: HTTPException) -> tuple[dict[str, Any], int]:
        too_large = f"the request is over the limit of {MAX_REQUEST_BYTES:,} bytes"
        return {"error": too_large if error.code == 413 else error.description}, error.code or 500

    @app.errorhandler(ValueError)
    def bad_input(error: ValueError) -> tuple[dict[str, Any], int]:
        return {"error": str(error)}, 400

    @app.get("/")
    def page() -> Response:
        return app.send_static_file("index.html")

    @app.get("/api/info")
    def info() -> dict[str, Any]:
        paragraphs = len(documents.paragraphs) if documents else 0
        return {
            "readers": readers.names,
            "sources": list(files),
            "paragraphs": paragraphs,
            "examples": examples,
        }

    @app.post("/api/answer")
    def answer() -> dict[str, Any]:
        question, passage, body = _asked(may_search=documents is not None)
        k = body.get("top_k", 1)
        if type(k) is not int or not 1 <= k <= MAX_TOP_K:
            raise ValueError(f"top_k must be a whole number from 1 to {MAX_TOP_K}")
        with readers.lock:
            searched = (
                documents if documents and passage is None else Documents.of_text(passage or "")
            )
            return reply(readers.chosen(readers.ner_by_default)[0], question, searched, k)

    @app.post("/api/inspect")
    def inspect() -> dict[str, Any]:
        question, passage, body = _asked(may_search=documents is not None)
        return {"views": readers.views(question, passage, documents, bool(body.get("ner")))}

    @app.get("/api/mistakes")
    def mistakes() -> dict[str, Any]:
        return _file(files).page(request.args)

    @app.get("/api/question")
    def question() -> dict[str, Any]:
        found = _file(files).question(request.args.get("id", ""))
        return found or abort(404, "there is no question with that id")

    return app


def _asked(may_search: bool) -> tuple[str, str | None, dict[str, Any]]:
    try:
        body = request.get_json(force=True, silent=True)
    except RecursionError:
        body = None
    if not isinstance(body, dict) or not isinstance(body.get("question"), str):
        raise ValueError('send JSON such as {"question": "...", "passage": "..."}')
    passage = body.get("passage")
    if not isinstance(passage, str) and not (passage is None and may_search):
        raise ValueError("'passage' should be text")
    return body["question"], passage, body


def _file(files: dict[str, QuestionFile]) -> QuestionFile:
    """A request picks among the files that the command named, and can name no other."""
    return files.get(request.args.get("source", "")) or abort(404, "there is no such question file")


def _is_ours(name: str, host: str) -> bool:
    if name in ("localhost", "127.0.0.1", "::1", host.lower()):
        return True
    if host not in ("0.0.0.0", "::"):
        return False
    try:  # on every interface: any plain address, which no other site can take as its own name
        return bool(ipaddress.ip_address(name))
    except ValueError:
        return name == socket.gethostname().lower()
