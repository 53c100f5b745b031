"""Joins the requests that wait while the model works, and answers them in one call."""

import asyncio
import collections
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from educe_jax.prediction.explanations import Record

_TEXTS_PER_CALL, _CHARACTERS_PER_CALL = 256, 200_000


class QueueFull(Exception):
    """More texts would wait than the limit allows."""


class _Request(NamedTuple):
    texts: Sequence[str]
    answer: asyncio.Future[list[Record]]

    @property
    def characters(self) -> int:
        return sum(map(len, self.texts))


class Batcher:
    """Use it from one event loop. A lone request is never held back for company."""

    def __init__(
        self, explain: Callable[[list[str]], list[Record]], max_texts: int, max_characters: int
    ) -> None:
        self._explain, self._limits = explain, (max_texts, max_characters)
        self._waiting: collections.deque[_Request] = collections.deque()
        self._texts = self._characters = 0
        self._worker: asyncio.Task[None] | None = None
        self._thread = ThreadPoolExecutor(1)

    async def explain(self, texts: Sequence[str]) -> list[Record]:
        request = _Request(texts, asyncio.get_running_loop().create_future())
        size = self._texts + len(texts), self._characters + request.characters
        if self._waiting and any(n > most for n, most in zip(size, self._limits, strict=True)):
            raise QueueFull
        self._texts, self._characters = size
        self._waiting.append(request)
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return await request.answer

    async def _work(self) -> None:
        while self._waiting:
            await self._answer(self._next_batch())

    def _next_batch(self) -> list[_Request]:
        batch: list[_Request] = []
        texts = characters = 0
        while self._waiting and texts < _TEXTS_PER_CALL and characters < _CHARACTERS_PER_CALL:
            batch.append(self._waiting.popleft())
            texts, characters = texts + len(batch[-1].texts), characters + batch[-1].characters
        self._texts, self._characters = self._texts - texts, self._characters - characters
        return batch

    async def _answer(self, batch: list[_Request]) -> None:
        texts = [text for request in batch for text in request.texts]
        try:
            found = await asyncio.get_running_loop().run_in_executor(
                self._thread, self._explain, texts
            )
        except Exception as error:  # It must fail only the request that caused it.
            if len(batch) > 1:
                for request in batch:
                    await self._answer([request])
            elif not batch[0].answer.done():
                batch[0].answer.set_exception(error)
            return
        records = iter(found)
        for request in batch:
            own = [next(records) for _ in request.texts]
            if not request.answer.done():  # Its client may have left.
                request.answer.set_result(own)
