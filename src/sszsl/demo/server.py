"""The page's server. It keeps what the page teaches until it stops, and stores nothing."""

import io
import json
import os
import secrets
import threading
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, Field

from sszsl.classifier import Classifier
from sszsl.demo.guard import Guard
from sszsl.embedding import thread_count
from sszsl.errors import SketchError
from sszsl.gallery import Gallery, Match
from sszsl.models import LabelModel, ModelLike, open_model
from sszsl.models.features import Vectors
from sszsl.models.tuned import TunedModel
from sszsl.names import label_text
from sszsl.sketch import Drawing, read_picture, read_sketch

GUESSES, MATCHES, THUMBNAIL, MOST_LABELS = 5, 8, 256, 1000


class Question(BaseModel):
    sketch: str | list[Any]  # a data URL, or strokes
    labels: list[str] = Field([], max_length=MOST_LABELS)


class Lesson(BaseModel):
    sketch: str | list[Any]
    label: str


class Guesser:
    """Chooses among the page's labels, or else the model's own, and those that were taught."""

    def __init__(self, model: ModelLike, gallery: Gallery | None, device: str, threads: int | None) -> None:
        self.gallery, self.threads, self.lock = gallery, threads, threading.Lock()
        opened = gallery.model if gallery is not None else open_model(model)
        self.model, self.device = opened if isinstance(opened, LabelModel) or gallery is None else None, device
        self.lessons: list[tuple[str, Drawing]] = []
        self.labels: list[str] = []
        self.classifier = Classifier(model=self.model, device=device, threads=threads)

    def teach(self, label: str, drawing: Drawing) -> list[str]:
        with self.lock:
            self.classifier.add(label, sketches=[drawing])
            self.lessons.append((label, drawing))
            return self.taught()

    def taught(self) -> list[str]:
        return list({label_text(label): label for label, _ in self.lessons}.values())

    def _among(self, labels: list[str]) -> Classifier:
        with self.lock:
            if labels != self.labels:
                classifier = Classifier(labels or None, model=self.model, device=self.device, threads=self.threads)
                for label, drawing in self.lessons:
                    classifier.add(label, sketches=[drawing])
                self.classifier, self.labels = classifier, labels
            return self.classifier

    def answer(self, drawing: Drawing, labels: list[str]) -> tuple[list[Any], list[Match]]:
        classifier, gallery = self._among(labels), self.gallery
        none = "none of these" if labels else None
        if gallery is not None and isinstance(model := classifier.model, TunedModel) and self.model is gallery.model:
            view = model.view("sketch", drawing, paths=False, name="")
            both: tuple[Vectors, Vectors] = model.both_vectors(view, thread_count(self.threads))
            return classifier._rank(both[0], GUESSES, None, none), gallery._rank(both[1], MATCHES, None)
        return classifier.classify(drawing, GUESSES, none=none), [] if gallery is None else gallery.search(
            drawing, MATCHES
        )


def _json(value: object, status: int = 200) -> Response:
    """In ASCII, so that a file's name need not be valid Unicode."""
    return Response(json.dumps(value), status, media_type="application/json")


def application(
    gallery: Gallery | None, *, model: ModelLike = None, device: str = "auto", threads: int | None = None
) -> FastAPI:
    app, guesser = FastAPI(openapi_url=None), Guesser(model, gallery, device, threads)
    guesser.answer(read_sketch([[[0, 1], [0, 1]]]), [])  # so that the first stroke does not wait for the encoder
    # The page names a photo by a token that a search gave it, and never by a path.
    tokens: dict[str, str] = {}
    paths: dict[str, str] = {}

    def shown(match: Match) -> dict[str, Any]:
        if match.path:
            paths[tokens.setdefault(match.path, secrets.token_hex(8))] = match.path
        name = os.path.basename(match.key) if match.key == match.path else match.key
        return {"name": name, "photo": match.path and f"/photo/{tokens[match.path]}"}

    @app.get("/state")
    def state() -> Response:
        return _json({"photos": None if gallery is None else len(gallery), "taught": guesser.taught()})

    @app.post("/guess")
    def guess(question: Question) -> Response:
        predictions, matches = guesser.answer(read_sketch(question.sketch, paths=False), question.labels)
        return _json({"predictions": [vars(one) for one in predictions], "matches": [shown(one) for one in matches]})

    @app.post("/teach")
    def teach(lesson: Lesson) -> Response:
        return _json({"taught": guesser.teach(lesson.label.strip(), read_sketch(lesson.sketch, paths=False))})

    @app.get("/photo/{token}")
    def photo(token: str) -> Response:
        try:
            picture = read_picture(paths[token], THUMBNAIL)
        except KeyError, SketchError:
            return _json({"error": "There is no such photo."}, 404)
        picture.thumbnail((THUMBNAIL, THUMBNAIL))
        picture.save(file := io.BytesIO(), "JPEG", quality=88, comment=b"")
        return Response(file.getvalue(), media_type="image/jpeg", headers={"Cache-Control": "private, max-age=600"})

    @app.exception_handler(ValueError)
    def refused(request: Request, error: ValueError) -> Response:
        return _json({"error": str(error)}, 422)

    @app.exception_handler(RequestValidationError)
    def malformed(request: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        return _json({"error": f"{first['loc'][-1]}: {first['msg']}."}, 422)

    app.mount("/", StaticFiles(directory=Path(__file__).with_name("page"), html=True))
    app.add_middleware(Guard)
    return app
