"""The routes of the review page. They answer only that page, on this machine."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Literal

import fastapi
import pydantic
from fastapi import responses

from educe_jax.errors import UserError
from educe_jax.features.sentences.splitting import encodable
from educe_jax.files import storage
from educe_jax.prototypes import edits
from educe_jax.report import scripted
from educe_jax.serving import access, http
from educe_jax.workflows.reviewing import Review

_MAX_BODY_BYTES = 200_000


class Action(pydantic.BaseModel, strict=True, extra="forbid"):
    kind: Literal["add", "rename", "merge", "examples", "approve", "ignore", "fix", "undo", "save"]
    topic: str = ""
    to: str = ""  # A new name, a topic or a run.
    text: str = ""  # A clause, or examples, one a line.
    leaning: str = ""
    on: bool = True


def create(review: Review) -> fastapi.FastAPI:
    async def admit(request: fastapi.Request) -> None:
        access.require_own_site(request, access.LOOPBACK)

    app = fastapi.FastAPI(openapi_url=None, dependencies=[fastapi.Depends(admit)])
    markup, worker = scripted.render_review(review.model, review.home.name), ThreadPoolExecutor(1)

    async def answer(work: Callable[[], Any]) -> fastapi.Response:
        """One thing at a time, in the order of asking."""
        try:
            content, status = await asyncio.wrap_future(worker.submit(work)), 200
        except storage.failures(UserError) as error:
            content, status = {"detail": str(error)}, 422
        return fastapi.Response(json.dumps(content), status, media_type="application/json")

    @app.middleware("http")
    async def unframed(request: fastapi.Request, proceed: Callable[..., Awaitable]) -> Any:
        response = await proceed(request)
        response.headers.update({"X-Frame-Options": "DENY", "Cache-Control": "no-store"})
        return response

    @app.get("/", response_class=responses.HTMLResponse)
    async def home() -> str:
        return markup

    @app.get("/state")
    async def state() -> fastapi.Response:
        return await answer(review.state)

    @app.get("/clauses")
    async def clauses(
        topic: str, start: int = fastapi.Query(0, ge=0, le=10**9)
    ) -> fastapi.Response:
        return await answer(lambda: review.clauses(topic, start))

    @app.post("/act")
    async def act(request: fastapi.Request) -> fastapi.Response:
        if request.headers.get("content-type") != "application/json":  # Which no form can send.
            raise fastapi.HTTPException(415, "Send application/json.")
        content = await http.json_body(request, _MAX_BODY_BYTES)
        try:
            action = Action.model_validate_json(encodable(json.dumps(content, ensure_ascii=False)))
        except pydantic.ValidationError as error:
            raise fastapi.HTTPException(422, error.errors()[0]["msg"]) from None
        return await answer(lambda: _perform(review, action) | review.state())

    return app


def _perform(review: Review, action: Action) -> dict[str, str]:
    kind, topic, to, text, leaning, on = dict(action).values()
    if kind == "save":
        return {"saved": str(review.save(to.strip()))}
    if kind == "undo":
        review.undo()
        return {}
    lines, named = text.splitlines(), f"“{topic}”" if topic else "all topics"
    description, edit, *arguments = {
        "add": (f"Added “{to}”", edits.add, to, lines),
        "rename": (f"Renamed {named} to “{to}”", edits.rename, topic, to),
        "merge": (f"Merged {named} into “{to}”", edits.merge, topic, to),
        "examples": (f"Changed the examples of {named}", edits.set_examples, topic, lines),
        "approve": (f"{'Approved' if on else 'Reopened'} {named}", edits.approve, topic, on),
        "ignore": (f"{'Ignored' if on else 'Stopped ignoring'} {named}", edits.ignore, topic, on),
        "fix": (f"Set “{text}” to “{to or leaning}”", edits.fix, text, to, leaning),
    }[kind]
    review.apply(str(description), lambda file: edit(file, *arguments))  # type: ignore[operator]
    return {}
