"""The routes, and the limits past which a request is refused."""

import asyncio
import dataclasses
import functools
from collections.abc import Collection
from typing import Any

import fastapi
import pydantic
from fastapi import responses

from educe_jax.config.options import Options, option
from educe_jax.data.tables.formats import as_text
from educe_jax.errors import UserError
from educe_jax.report import scripted
from educe_jax.runtime import compact, explanations
from educe_jax.runtime.predictor import Predictor
from educe_jax.serving import access, http
from educe_jax.serving.batching import Batcher
from educe_jax.serving.metrics import Metrics, observed

_EXAMPLE = 'Send JSON such as {"texts": ["a text"]}.'
_OTHER_HOSTS = " If it should, as behind a proxy, start it with --allowed_hosts."
_NO_TOKEN = "This server needs its token, in the header Authorization: Bearer TOKEN."
_OPEN_ROUTES = ("/", "/health")  # Without the token, they tell nothing of the model.
_REFUSALS = (400, 401, 403, 413, 422, 429, 500, 503)
_QUEUED_BODIES = 8  # The queue holds as many characters as so many of the largest requests.


@dataclasses.dataclass(frozen=True, kw_only=True)
class Limits(Options):
    max_body_bytes: int = option(1_000_000, "The largest request. Past it: 413.", low=100)
    max_texts: int = option(256, "The most texts in a request. Past it: 413.", low=1)
    max_queue: int = option(2_048, "The most texts that may wait. Past it: 429.", low=1)


class Question(pydantic.BaseModel, strict=True, extra="forbid"):
    texts: list[str]
    compact: bool = pydantic.Field(False, description="Only the present concepts' main effects.")


class Answer(pydantic.BaseModel):
    records: list[dict[str, Any]] = pydantic.Field(description="One for each text, in order.")


class Refusal(pydantic.BaseModel):
    detail: str


def create(
    predictor: Predictor,
    limits: Limits,
    model_hash: str = "",
    hosts: Collection[str] = (),
    token: str = "",
    public: Collection[str] = (),
    show_examples: bool = False,
) -> fastapi.FastAPI:
    """Compiles every shape first, so that no request waits for that.

    Without `hosts` it answers to any name, and without a `token` to any client.
    `public` are the names under which a proxy shows it.
    """
    if predictor.settings.reads_photos:
        raise UserError("This model reads photos, and the server takes only texts.")
    predictor.warm_up()
    explain = functools.partial(explanations.explain, predictor)
    explain(["A first text, which loads what is read only on demand. Ünd noch einer."])
    batcher = Batcher(explain, limits.max_queue, _QUEUED_BODIES * limits.max_body_bytes)
    metrics = Metrics(predictor.concept_names)

    async def admit(request: fastapi.Request) -> None:
        if hosts:
            access.require_own_site(request, hosts, public, _OTHER_HOSTS)
        request.state.is_trusted = not token or access.has_token(request, token)
        if not request.state.is_trusted and request.scope["path"] not in _OPEN_ROUTES:
            raise fastapi.HTTPException(401, _NO_TOKEN, {"WWW-Authenticate": "Bearer"})

    # FastAPI's own routes would skip `admit`, and its docs load their scripts from the web.
    app = fastapi.FastAPI(
        title="educe_jax", openapi_url=None, dependencies=[fastapi.Depends(admit)]
    )
    app.add_middleware(observed, metrics=metrics, model_hash=model_hash)
    app.state.give_up = batcher.close
    markup = scripted.render_served(needs_token=bool(token))
    described = scripted.served_model(predictor, show_examples)
    body = {"application/json": {"schema": Question.model_json_schema()}}

    @app.get("/", response_class=responses.HTMLResponse, include_in_schema=False)
    async def home() -> str:
        return markup

    @app.get("/model", include_in_schema=False)
    async def model() -> fastapi.Response:
        return fastapi.Response(described, media_type="application/json")

    @app.get("/openapi.json", include_in_schema=False)
    async def schema() -> dict[str, Any]:
        return app.openapi()

    @app.get("/health")
    async def health(request: fastapi.Request) -> dict[str, Any]:
        """Answers once the model is warm."""
        if not request.state.is_trusted:
            return {"status": "ok"}
        facts = {"model": predictor.settings.model, "task": predictor.task_name}
        return {"status": "ok", **facts, "limits": dataclasses.asdict(limits)}

    @app.get("/metrics", response_class=responses.PlainTextResponse)
    async def counts() -> bytes:
        """In Prometheus's text format."""
        return metrics.text()

    @app.post(
        "/predict",
        response_model=Answer,
        responses={status: {"model": Refusal} for status in _REFUSALS},
        openapi_extra={"requestBody": {"required": True, "content": body}},
    )
    async def predict(request: fastapi.Request) -> fastapi.Response:
        """The records that `educe predict` writes."""
        content = await http.json_body(
            request, limits.max_body_bytes, " (--max_body_bytes)", _EXAMPLE
        )
        question = _parse(content, limits.max_texts)
        records = await _answered(request, batcher, question.texts)
        metrics.count_records(records)
        shown = list(map(compact.compact, records)) if question.compact else records
        written = ",".join(map(explanations.to_json, shown))
        return fastapi.Response(f'{{"records":[{written}]}}', media_type="application/json")

    return app


async def _answered(
    request: fastapi.Request, batcher: Batcher, texts: list[str]
) -> list[explanations.Record]:
    work = asyncio.ensure_future(batcher.explain(texts))
    # The body has been read, so the next message is that the client has gone.
    gone = asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([work, gone], return_when=asyncio.FIRST_COMPLETED)
        if not work.done():
            raise fastapi.HTTPException(499, "The client went away.")
        return work.result()
    finally:
        work.cancel()
        gone.cancel()


def _parse(content: Any, most: int) -> Question:
    if isinstance(content, dict) and isinstance(texts := content.get("texts"), list):
        if len(texts) > most:
            detail = f"There are {len(texts):,} texts, and the limit is {most:,} (--max_texts)."
            raise fastapi.HTTPException(413, detail)
        content["texts"] = [as_text(text) if isinstance(text, str) else text for text in texts]
    try:
        return Question.model_validate(content)
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        place = ascii(".".join(map(str, first["loc"]))[:80] or "the body")
        problem = first["msg"] if first["loc"] else "It must be an object"
        raise fastapi.HTTPException(422, f"In {place}: {problem}. {_EXAMPLE}") from None
