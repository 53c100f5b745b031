"""The routes of the review page. They answer only that page, on this machine."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Any, Literal

import fastapi
import pydantic
from fastapi import responses

from educe_jax.errors import UserError
from educe_jax.files import storage
from educe_jax.prototypes.editing import edits
from educe_jax.report import scripted
from educe_jax.runtime.text.splitting import encodable
from educe_jax.serving import access, http
from educe_jax.workflows.reviewing import Review

_MAX_BODY_BYTES = 200_000
_STALE = "The review has changed since this page showed it, so nothing was done. Here it is now."


class Action(pydantic.BaseModel, strict=True, extra="forbid"):
    """An `edits.Edit`, or what is to be done with the edits so far."""

    kind: edits.Kind | Literal["undo", "save", "restore", "discard"]
    version: str = ""  # Of the state that the page shows.
    topic: str = ""
    to: str = ""  # A new name, a topic, a run or a file of unsaved edits.
    text: str = ""  # A clause, or examples, one a line.
    leaning: str = ""
    on: bool = True


class Query(pydantic.BaseModel):
    """The arguments of `Listing.page`."""

    version: str
    topic: str
    search: str = ""
    leaning: str = ""
    shown: list[int] = []
    more: pydantic.NonNegativeInt = 25


def create(review: Review) -> fastapi.FastAPI:
    async def admit(request: fastapi.Request) -> None:
        access.require_own_site(request, access.LOOPBACK)

    app = fastapi.FastAPI(openapi_url=None, dependencies=[fastapi.Depends(admit)])
    markup, worker = scripted.render_review(review.model, review.home.name), ThreadPoolExecutor(1)

    async def answer(version: str | None, work: Callable[[], Any]) -> fastapi.Response:
        """One thing at a time, in the order of asking, and only for a page that is up to date."""

        def checked() -> Any:
            if version not in (None, review.version):
                raise fastapi.HTTPException(409, _STALE)
            return work()

        try:
            content, status = await asyncio.wrap_future(worker.submit(checked)), 200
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
        return await answer(None, review.state)

    @app.get("/step")
    async def step() -> str:
        return review.step

    @app.get("/clauses")
    async def clauses(query: Annotated[Query, fastapi.Query()]) -> fastapi.Response:
        wanted = query.model_dump(exclude={"version"})
        return await answer(query.version, lambda: review.listing.page(**wanted))

    @app.post("/act")
    async def act(request: fastapi.Request) -> fastapi.Response:
        if request.headers.get("content-type") != "application/json":  # Which no form can send.
            raise fastapi.HTTPException(415, "Send application/json.")
        content = await http.json_body(request, _MAX_BODY_BYTES)
        try:
            action = Action.model_validate_json(encodable(json.dumps(content, ensure_ascii=False)))
        except pydantic.ValidationError as error:
            raise fastapi.HTTPException(422, error.errors()[0]["msg"]) from None
        return await answer(action.version, lambda: _perform(review, action) | review.state())

    return app


def _perform(review: Review, action: Action) -> dict[str, str]:
    match action.kind:
        case "save":
            return {"saved": str(review.save(action.to.strip()))}
        case "undo":
            review.undo()
        case "restore":
            review.restore(action.to)
        case "discard":
            review.discard(action.to)
        case _:
            review.apply(edits.Edit(**action.model_dump(exclude={"version"})))
    return {}
